from tests.toy.streams import stream  # noqa: F401
