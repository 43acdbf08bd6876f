"""Bytes in any encoding, turned into chunks of valid UTF-8 in which damage is marked."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from vastream.core.errors import InputError
from vastream.sources.files.opening import ByteStream

CHUNK_BYTES = 16 << 20
MAX_RECORD_BYTES = 16 << 20

# Unicode sets these two noncharacters aside for a program's own use.
INVALID, CUT_OFF = "\ufdd0", "\ufdd1"
codecs.register_error("vastream.mark", lambda error: (INVALID, error.end))

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class Chunk:
    """A run of text. It may end inside a line, but never inside a character."""

    data: bytes
    # Whether it holds INVALID or CUT_OFF.
    damaged: bool
    last: bool


def check_encoding(encoding: str) -> str:
    """The encoding's standard name."""
    try:
        b"text".decode(encoding, "vastream.mark")
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(
            f'"{encoding}" is not an encoding. Give --encoding a name such as utf-8, utf-16 or cp1252.'
        ) from None


def decode(stream: ByteStream, encoding: str | None) -> Iterator[Chunk]:
    head = stream.peek(8192)
    named = check_encoding(encoding) if encoding else None
    if named in (None, "utf-16"):
        named = _unmarked_utf16(head) or (named and "utf-16-le")
    named = next((name for mark, name in _MARKS.items() if head.startswith(mark)), named)
    if named == "utf-32" and not head.startswith(tuple(_MARKS)):
        named = "utf-32-le"
    start = head.decode(named or "latin-1", "replace")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]", start)) > max(2, len(start) // 20):
        raise InputError("is a binary file, not text. Pass JSON, CSV or Parquet.", file=stream.name)
    carriage_returns = re.match(r"[^\r\n]*\r+[^\r\n]", start) is not None

    decoder = _Utf8(guess=named is None) if named in (None, "utf-8") else _Transcoder(named)
    first, last = True, False
    while not last:
        raw = stream.read(CHUNK_BYTES)
        last = len(raw) < CHUNK_BYTES
        data, damaged = decoder.decode(raw, last)
        if first:
            data, first = data.removeprefix(codecs.BOM_UTF8), False
        if carriage_returns:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if last:
            data = data + CUT_OFF.encode() if stream.cut_off else data.rstrip(b"\x00\x1a")
        yield Chunk(data, damaged or (last and stream.cut_off), last)


def as_text(data: bytes) -> pl.Series:
    """A series of one string. Raises ComputeError unless `data` is UTF-8."""
    return pl.Series([data]).cast(pl.String)


def as_bytes(lines: pl.Series) -> bytes:
    return lines.str.join("\n").cast(pl.Binary).item() + b"\n"  # type: ignore[no-any-return]


def damage(records: pl.Series) -> pl.Series:
    """What is wrong with the bytes of each record; null where nothing is."""
    return pl.select(
        pl.when(records.str.contains(CUT_OFF, literal=True))
        .then(pl.lit("cut off: the gzip data ends early"))
        .when(records.str.contains(INVALID, literal=True))
        .then(pl.lit("invalid bytes"))
    ).to_series()


def too_long(name: str, line: int | None) -> InputError:
    return InputError(
        f"a record is longer than the limit of {MAX_RECORD_BYTES >> 20} MB. "
        "Check for missing line breaks, or a quote or bracket that is never closed.",
        file=name,
        line=line,
    )


class _Transcoder:
    def __init__(self, encoding: str) -> None:
        self._decoder = codecs.getincrementaldecoder(encoding)("vastream.mark")

    def decode(self, raw: bytes, last: bool) -> tuple[bytes, bool]:
        text = self._decoder.decode(raw, last)
        return text.encode(errors="replace"), INVALID in text


class _Utf8:
    """Passes UTF-8 through. With `guess`, reads Windows-1252 unless the file has shown itself to be UTF-8."""

    def __init__(self, guess: bool) -> None:
        self._guess, self._held = guess, b""

    def decode(self, raw: bytes, last: bool) -> tuple[bytes, bool]:
        raw, self._held = self._held + raw, b""
        if raw.isascii():
            return raw, False
        if not last and (unfinished := re.search(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", raw[-3:])):
            raw, self._held = raw[: -len(unfinished[0])], unfinished[0]
        with suppress(pl.exceptions.ComputeError):
            as_text(raw)
            self._guess = self._guess and raw.isascii()
            return raw, False
        text = raw.decode("cp1252" if self._guess and _is_western(raw) else "utf-8", "vastream.mark")
        return text.encode(), INVALID in text


def _is_western(raw: bytes) -> bool:
    """Whether the bytes beyond ASCII look like accents among Latin letters, not like another script."""
    runs = re.findall(rb"[\x80-\xff]+", raw[:-1])[:100_000]
    alien = sum(
        len(run) > 3 or b"\xff\xfe" in run or "\ufffd" not in run.decode(errors="replace") for run in runs
    )
    return alien * 4 < len(runs)


def _unmarked_utf16(head: bytes) -> str | None:
    """Digits, separators and line ends have a zero byte in UTF-16, always on the same side."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 10 and min(even, odd) * 10 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
