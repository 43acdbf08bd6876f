"""Calls to outside web addresses, bounded in time and size, with each failure explained in one line."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic_core import from_json

from vastream.core.errors import VastreamError
from vastream.sources.files.block import printable

SILENCE_SECONDS, REPLY_SECONDS = 30.0, 180.0
MAX_REPLY_BYTES = 32_000_000
MAX_REDIRECTS, MAX_WAIT_SECONDS = 5, 86_400
USER_AGENT = f"vastream/{version('vastream')}"

# It would log whole addresses, and a webhook's is a secret.
logging.getLogger("httpx").setLevel(logging.WARNING)

Headers = Mapping[str, str]


class CallFailed(VastreamError):
    """`wait` is how many seconds the other side asked to be left alone."""

    def __init__(self, address: str, problem: str, *, status: int = 0, wait: float = 0) -> None:
        super().__init__(f"{host_of(address)} {problem}")
        self.status, self.wait = status, wait


@dataclass(frozen=True)
class Reply:
    address: str
    status: int
    headers: Headers
    # The addresses of the `Link` header, by their `rel`.
    links: Mapping[str, str]
    body: bytes

    def json(self, expected: type) -> Any:
        self.refuse_web_page()
        try:
            found = from_json(self.body.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise CallFailed(self.address, "sent JSON that is not in UTF-8.") from None
        except ValueError:
            raise CallFailed(self.address, f"sent broken JSON: {self.beginning()}") from None
        if not isinstance(found, expected):
            raise CallFailed(self.address, f"sent JSON of another kind than expected: {self.beginning()}")
        return found

    def refuse_web_page(self) -> None:
        if re.match(rb"(?i)\W*(?:!doctype\s+)?html\b", self.body[:200]):
            raise CallFailed(self.address, "sent a web page, and no data. Check the address.")

    def beginning(self) -> str:
        return printable(self.body[:400].decode(errors="replace"), 80) or "nothing"

    def beside(self, link: str) -> str:
        """An address that the reply names. Only an admin chooses what is called, so it must stay here."""
        with suppress(httpx.InvalidURL, ValueError):
            here, there = httpx.URL(self.address), httpx.URL(self.address).join(link)
            secured = (here.scheme, there.scheme, here.port, there.port) == ("http", "https", None, None)
            if there.host == here.host and (
                secured or (there.scheme, there.port) == (here.scheme, here.port)
            ):
                return str(there.copy_with(userinfo=here.userinfo))
        problem = f"points to {printable(shown(link), 120)}, which is not followed. Use that address instead."
        raise CallFailed(self.address, problem)


def get(address: str, parameters: Mapping[str, Any] | None = None, headers: Headers | None = None) -> Reply:
    """Raises CallFailed unless the status is 2xx or 304."""
    address = str(httpx.URL(address).copy_merge_params(parameters)) if parameters else address
    for _ in range(MAX_REDIRECTS + 1):
        with opened("GET", address, headers) as (response, chunks):
            links = {str(rel): each["url"] for rel, each in response.links.items()}
            moved = response.has_redirect_location
            reply = Reply(
                address, response.status_code, response.headers, links, b"" if moved else b"".join(chunks)
            )
        if not moved:
            return reply
        address = reply.beside(reply.headers["location"])
    raise CallFailed(address, f"redirects more than {MAX_REDIRECTS} times.")


def post(address: str, body: bytes, headers: Headers) -> None:
    with opened("POST", address, headers, body) as (response, _):
        if not response.is_success:
            raise refusal(address, response.status_code, response.headers)


@contextmanager
def opened(
    method: str, address: str, headers: Headers | None = None, body: bytes | None = None, seconds: float = 0
) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
    """The response, and its body as it comes. `seconds` is a shorter limit than the usual ones."""
    whole, silence = seconds or REPLY_SECONDS, seconds or SILENCE_SECONDS
    sent = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip", **(headers or {})}
    timeout, deadline = {"timeout": httpx.Timeout(silence).as_dict()}, monotonic() + whole

    def chunks(response: httpx.Response) -> Iterator[bytes]:
        # Other packings can unfold a few bytes into gigabytes at once.
        if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
            raise CallFailed(address, "sent a reply that is packed in a way that was not asked for.")
        size = 0
        for chunk in response.iter_bytes():
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise CallFailed(address, f"sent more than the limit of {MAX_REPLY_BYTES / 1e6:g} MB.")
            if monotonic() > deadline:
                raise CallFailed(address, f"did not end its reply within {whole:g} s.")
            yield chunk

    try:
        request = httpx.Request(method, address, headers=sent, content=body, extensions=timeout)
        with closing(_client().send(request, stream=True)) as response:
            if response.status_code >= 400:
                raise refusal(address, response.status_code, response.headers)
            yield response, chunks(response)
    except httpx.TimeoutException:
        raise CallFailed(address, f"said nothing for {silence:g} s.") from None
    except httpx.ConnectError as error:
        raise CallFailed(address, f"cannot be reached: {error}.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise CallFailed(address, f"broke off its reply ({type(error).__name__}).") from None


def refusal(address: str, status: int, headers: Headers) -> CallFailed:
    cure = {401: " Check the token.", 403: " It may want a token.", 404: " Check the address."}.get(
        status, ""
    )
    said = f"answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    return CallFailed(address, f"{said}.{cure}", status=status, wait=_asked_wait(status, headers))


def checked_address(address: str, *schemes: str) -> str:
    """Raises ValueError, as a validator does."""
    with suppress(httpx.InvalidURL, ValueError):
        parts = httpx.URL(address := address.strip())
        if parts.scheme in schemes and parts.host and (parts.port or 1) < 65_536 and len(address) <= 2_000:
            return address
    raise ValueError(f"write an address that begins with {' or '.join(f'{each}://' for each in schemes)}")


def host_of(address: str) -> str:
    return urlsplit(address).netloc.rpartition("@")[2]


def shown(address: str) -> str:
    """Without the parts that may hold a secret.

    >>> shown("https://ana:secret@example.org/feed?key=secret")
    'https://example.org/feed'
    """
    return re.sub(r"(?:^|(?<=//))[^/]*@|[?#].*", "", address)


def _asked_wait(status: int, headers: Headers) -> float:
    # Mastodon names the time at which its limit is lifted.
    said = headers.get("retry-after") or (headers.get("x-ratelimit-reset", "") if status == 429 else "")
    if said.strip().isdecimal():
        return min(float(said), MAX_WAIT_SECONDS)
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, TypeError, OverflowError):
            return min(max((parse(said) - datetime.now(UTC)).total_seconds(), 0), MAX_WAIT_SECONDS)
    return 0


@cache
def _client() -> httpx.Client:
    return httpx.Client(limits=httpx.Limits(max_connections=None, max_keepalive_connections=20))
