"""What a server says of its work."""


def start_logging() -> None:
    pass
