"""Errors that are shown to people as one message, without a traceback."""


class VastreamError(Exception):
    """Something went wrong that the message explains. Commands exit with 1."""


class InputError(VastreamError):
    """A file, flag or setting is wrong: the message says what, where and what to do. Commands exit with 2.

    >>> str(InputError("no text column. Pass --text-column.", file="posts.csv", line=1))
    'posts.csv, line 1: no text column. Pass --text-column.'
    """

    def __init__(self, problem: str, *, file: str | None = None, line: int | None = None) -> None:
        where = ", ".join(part for part in (file, f"line {line}" if line else None) if part)
        super().__init__(f"{where}: {problem}" if where else problem)
        self.problem, self.file, self.line = problem, file, line
