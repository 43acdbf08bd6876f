"""Records that others send to the server by HTTP POST."""

from collections.abc import Iterator

from pydantic_core import from_json

from vastream.core.errors import InputError
from vastream.core.records import Batch
from vastream.core.settings import setting
from vastream.sources.feeds.feed import Haul, Line, Place
from vastream.sources.feeds.mapped import Mapped
from vastream.sources.feeds.messages import decoded, encoded

MAX_BYTES, MAX_RECORDS = 10_000_000, 100_000


class TooLarge(InputError):
    pass


class Posted(Mapped):
    title = "HTTP POST"
    about = "Records that your own programs send, as JSON, JSON Lines or CSV."
    repeats = False

    rate: int = setting(
        10_000, "Rate", "The most that it takes.", unit="records a second", ge=1, le=1_000_000
    )

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        raise InputError("this feed has nothing to ask: it waits for what is sent to it.")

    def summary(self) -> str:
        return f"up to {self.rate:,} records a second"

    def stream_settings(self) -> dict[str, str]:
        return {}

    def batch_in(self, body: bytes, line: Line, *, as_file: bool) -> Batch:
        """JSON is taken as the messages of docs/topics.md, unless the feed has a form of its own."""
        if len(body) > MAX_BYTES:
            raise TooLarge(f"a request may have {MAX_BYTES / 1e6:g} MB. Send less at a time.")
        # A small file that is packed could unfold to any size.
        if body.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PAR1")):
            raise InputError("send the records as text: JSON, JSON Lines or CSV.")
        _refuse_over(body.count(b"\n") - 1 if as_file else 0)
        if as_file or self.has_own_form:
            batch = self.read_bytes(body, line)
            _refuse_over(batch.records.height)
            return batch
        try:
            sent = from_json(body.removeprefix(b"\xef\xbb\xbf"))
        except ValueError:
            _refuse_over(len(lines := [each for each in body.splitlines() if each.strip()]))
            return decoded(lines, line)
        _refuse_over(len(records := sent if isinstance(sent, list) else [sent]))
        return decoded(encoded(records), line)


def _refuse_over(records: int) -> None:
    if records > MAX_RECORDS:
        raise TooLarge(f"a request may have {MAX_RECORDS:,} records. Send fewer at a time.")
