"""One frame from a camera's address: a still image, or the first of an MJPEG stream."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from vastream.sources.calling import CallFailed, opened

MAX_FRAME_BYTES = 5_000_000
FRAME_SECONDS = 10.0
# By their first bytes, whatever the camera says. An SVG or a web page could hold a script.
_MEDIA_TYPES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG\r\n\x1a\n": "image/png"}
_HEADER_BYTES = 4_096


@dataclass(frozen=True)
class Frame:
    data: bytes
    media_type: str
    time: datetime


def fetch(address: str) -> Frame:
    with opened("GET", address, seconds=FRAME_SECONDS) as (response, chunks):
        if not response.is_success:
            raise CallFailed(address, "redirects, which is not followed. Use the address that it leads to.")
        declared = response.headers.get("content-type", "")
        boundary = re.match(r'(?i)multipart/.*boundary="?-*([^";]+)', declared)
        body, data = bytearray(), None
        for chunk in chunks:
            body += chunk
            if boundary and (data := _first_part(body, boundary[1].strip().encode())) is not None:
                break
            if len(body) > MAX_FRAME_BYTES + _HEADER_BYTES:
                break
    if len(found := bytes(body) if data is None else data) > MAX_FRAME_BYTES:
        raise CallFailed(
            address, f"sent a frame of over {MAX_FRAME_BYTES / 1e6:g} MB. Choose a smaller size."
        )
    if boundary and data is None:
        raise CallFailed(address, "ended its stream before a whole frame.")
    for magic, media_type in _MEDIA_TYPES.items():
        if found.startswith(magic):
            return Frame(found, media_type, datetime.now(UTC))
    raise CallFailed(address, "sent no JPEG or PNG picture. Check the address.")


def _first_part(body: bytearray, boundary: bytes) -> bytes | None:
    """None until it is whole. Cameras differ in their line ends, and in how many dashes a boundary has."""
    if not (head := re.match(rb"(?s)\s*(\S.*?)\r?\n\r?\n", bytes(body[:_HEADER_BYTES]))):
        return None
    if size := re.search(rb"(?im)^content-length:\s*(\d{1,12})", head[1]):
        end = head.end() + int(size[1])
        return bytes(body[head.end() : end]) if len(body) >= end else None
    end = body.find(b"--" + boundary, head.end())
    return bytes(body[head.end() : end]).rstrip(b"-").rstrip(b"\r\n") if end >= 0 else None
