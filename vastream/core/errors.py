"""Errors that are shown to people as one message, without a traceback."""


class VastreamError(Exception):
    """Something went wrong that the message explains. Commands exit with 1."""


class Unreachable(VastreamError):
    """A server does not answer now. Trying again later may help."""


class Unwritable(Unreachable):
    """A disk is full, or a folder cannot be written. Nothing is lost, and all goes on once that is mended."""


class Damaged(VastreamError):
    """What is stored is not as it was written."""

    def __init__(self, where: object, cause: object, cure: str) -> None:
        cause = str(cause).partition("\n")[0][:120].rstrip(".")
        super().__init__(f"{where} is damaged: {cause}. {cure}")


class NewerFormat(VastreamError):
    """A later release wrote it, so this one leaves it alone."""

    def __init__(self, where: object, found: int, known: int) -> None:
        super().__init__(
            f"{where} has format {found}, and this vastream reads up to {known}. Upgrade vastream."
        )


class InputError(VastreamError):
    """A file, flag or setting is wrong: the message says what, where and what to do. Commands exit with 2.

    >>> str(InputError("no text column. Pass --text-column.", file="posts.csv", line=1))
    'posts.csv, line 1: no text column. Pass --text-column.'
    """

    def __init__(self, problem: str, *, file: str | None = None, line: int | None = None) -> None:
        where = ", ".join(part for part in (file, f"line {line}" if line else None) if part)
        super().__init__(f"{where}: {problem}" if where else problem)
        self.problem, self.file, self.line = problem, file, line


class TooOften(VastreamError):
    """A limit of rate is reached, for so many more `seconds`."""

    def __init__(self, problem: str, seconds: int) -> None:
        super().__init__(f"{problem} Try again in {seconds} s.")
        self.seconds = seconds
