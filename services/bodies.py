"""Waitress stores a whole body before the application sees it. This drops one that will be refused."""

from collections.abc import Callable, Mapping
from typing import Any

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from services.guard import DROPPED, MAX_REQUEST_BYTES

# So much is still read, and thrown away, since most clients listen only once they have sent everything.
DRAINED_BYTES = 100_000_000


class _Bin(list[bytes]):
    def append(self, _: bytes) -> None:
        pass


def channel(may_be_large: Callable[[str, str, Mapping[str, str]], bool]) -> Any:
    """Waitress's class of connection. `may_be_large` gets a request's method, path and headers."""

    class Parser(HTTPRequestParser):  # type: ignore[misc]
        body_rcv: Any
        completed: bool
        expect_continue: bool
        is_kept: bool | None = None

        def received(self, data: bytes) -> int:
            consumed: int = super().received(data)
            size = max(self.content_length, self.body_bytes_received)
            if self.error or size <= MAX_REQUEST_BYTES or self.is_kept:
                return consumed
            if self.is_kept is None:
                headers = {name.replace("_", "-"): value for name, value in self.headers.items()}
                self.is_kept = may_be_large(self.command, self.path, headers)
                if self.is_kept:
                    return consumed
                self.close()
                self.body_rcv.buf = _Bin()
            if not (self.completed or self.expect_continue or size > DRAINED_BYTES):
                return consumed
            # The guard answers it, and nothing more is read from this connection.
            self.headers |= {"CONTENT_LENGTH": str(size), "CONNECTION": "close", DROPPED.upper(): "yes"}
            self.body_rcv, self.completed, self.expect_continue = None, True, False
            return len(data)

        def close(self) -> None:
            if not isinstance(getattr(self.body_rcv, "buf", None), _Bin):
                super().close()

    return type("Channel", (HTTPChannel,), {"parser_class": Parser})
