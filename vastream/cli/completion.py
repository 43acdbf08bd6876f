"""The names that Tab offers. They are read off the folders, since opening a store takes too long."""

from vastream.core.home import home


def streams() -> list[str]:
    """The embedded ones. The lab's are known only to its servers."""
    return _in_home("streams/[!.]*/archive.sqlite")


def tables() -> list[str]:
    return _in_home("tables/[!.]*/table.json")


def queries() -> list[str]:
    return _in_home("queries/[!.]*/query.json")


def _in_home(pattern: str) -> list[str]:
    return sorted(file.parent.name for file in home().glob(pattern))
