"""Cuts JSON text into records: one a line, or the objects of an array, however it is laid out."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from vastream.core.errors import InputError
from vastream.sources.files import decoding
from vastream.sources.files.decoding import Chunk, as_text, damage, too_long
from vastream.sources.files.json_block import MAX_NESTING, JsonBlock
from vastream.sources.files.json_structure import Positions, cut, find_brackets, line_breaks

# Each object that is never closed costs a pass over its block.
MAX_UNCLOSED = 20
# Of one record. Each takes as little as two bytes of the file, and a hundred of memory.
MAX_LISTS_AND_OBJECTS = 1_000_000

# Comments, a code fence, and the assignment with which X's account archive begins.
_PREAMBLE = re.compile(
    rb"(?:\s*+(?:#|//|```)[^\n]*+\n)*+\s*+(?:(?:var |let |const )?[\w.$]++ *= *(?=[\[{]))?"
)


def is_json_lines(head: bytes) -> bool:
    head = _after_preamble(head)
    lines = [line for line in map(bytes.strip, head.split(b"\n", 200)[:200]) if line]
    whole = [line.startswith(b"{") and line.endswith(b"}") for line in lines]
    return len(lines) > 1 and (whole[0] or (sum(whole) * 2 >= len(lines) and not _opens_document(lines[0])))


def _opens_document(line: bytes) -> bool:
    return line.endswith((b"[", b"{")) or line.startswith(b"[{")


def is_json(head: bytes) -> bool:
    return (
        re.match(
            rb"""\{\s*(["'}/]|\w+\s*:|\Z)|\[\s*([\[\]{/]|\Z|("[^"]*"|[\d.]+|null)\s*[,\]])""",
            _after_preamble(head),
        )
        is not None
    )


def read_json_lines(name: str, chunks: Iterator[Chunk]) -> Iterator[JsonBlock]:
    held, line, damaged = b"", 1, False
    for chunk in chunks:
        end = len(chunk.data) if chunk.last else chunk.data.rfind(b"\n") + 1
        damaged |= chunk.damaged
        if end or chunk.last:
            ending = b"" if chunk.data.endswith(b"\n", 0, end) else b"\n"
            data, held = b"".join([held, memoryview(chunk.data)[:end], ending]), chunk.data[end:]
            ends = line_breaks(data)
            if not damaged and _all_look_whole(data, ends):
                yield JsonBlock(data, ends, pl.int_range(line, line + len(ends), eager=True))
            else:
                yield JsonBlock.of(_tidy(_records(name, *_filled_lines(data, line), damaged)))
            line += len(ends)
        else:
            held += chunk.data
        if len(held) > decoding.MAX_RECORD_BYTES:
            raise too_long(name, line)


def read_json_document(name: str, chunks: Iterator[Chunk]) -> Iterator[JsonBlock]:
    """The outermost objects, whether in an array, in several arrays or one after another."""
    held, line, damaged, paged, unclosed = b"", 1, False, False, 0
    opening = b""
    for index, chunk in enumerate(chunks):
        held, damaged = held + chunk.data, damaged or chunk.damaged
        if index == 0:
            body = _after_preamble(held)
            held, line = body, line + held.count(b"\n", 0, len(held) - len(body))
            paged = held.startswith(b"{")
            if re.match(rb"(?:\[\s*+){%d}" % (MAX_NESTING + 1), held):
                problem = f"JSON nested past the limit of {MAX_NESTING} levels. Pass a plain list of objects."
                raise InputError(problem, file=name, line=line)
        while True:
            body = held.lstrip(b" \t\r\n,")
            held, line = body, line + held.count(b"\n", 0, len(held) - len(body))
            block, rest = _objects(name, held, line, damaged)
            line += held.count(b"\n", 0, len(held) - len(rest))
            paged, held = paged and len(rest) == len(held), rest
            if len(block.lines):
                yield block
            if not held.strip(b" \t\r\n,;[]`") and chunk.last:
                return
            if not held or not (chunk.last or len(held) > decoding.MAX_RECORD_BYTES // 2):
                break
            if paged and (page := _page(held)):
                end, opening = page
                yield _objects(name, held[:end] + b"]}", line, damaged, limited=False)[0]
                held, line = opening + held[end:].lstrip(b","), line + held.count(b"\n", 0, end)
                continue
            if not chunk.last and len(held) <= decoding.MAX_RECORD_BYTES:
                break
            held = held.removeprefix(opening)
            following = _next_record(held)
            if following is None and not chunk.last:
                raise too_long(name, line)
            if (unclosed := unclosed + 1) > MAX_UNCLOSED:
                problem = f"broken JSON: over {MAX_UNCLOSED} objects are never closed. Export the file again."
                raise InputError(problem, file=name, line=line)
            broken, held = held[:following], held[following:] if following else b""
            yield _unclosed(broken, line, cut_off=following is None)
            line += broken.count(b"\n")


def _after_preamble(data: bytes) -> bytes:
    preamble = _PREAMBLE.match(data)
    return data[preamble.end() if preamble else 0 :]


def _records(
    name: str, texts: pl.Series, lines: pl.Series, damaged: bool, limited: bool = True
) -> pl.DataFrame:
    """Records with their faults so far, once they are known to be within the limits."""
    sizes = texts.str.len_bytes()
    if limited and len(overlong := lines.filter(sizes > decoding.MAX_RECORD_BYTES)):
        raise too_long(name, overlong[0])
    long = ((sizes > MAX_LISTS_AND_OBJECTS) & limited).arg_true()
    if len(crowded := long.filter(texts.gather(long).str.count_matches(r"[\[{]") > MAX_LISTS_AND_OBJECTS)):
        problem = f"a record is past the limit of {MAX_LISTS_AND_OBJECTS:,} lists and objects."
        raise InputError(f"{problem} Write one small record a line.", file=name, line=lines[crowded[0]])
    records = pl.DataFrame({"text": texts, "line": lines})
    return records.with_columns(fault=damage(texts) if damaged else pl.lit(None, pl.String))


def _filled_lines(data: bytes, line: int) -> tuple[pl.Series, pl.Series]:
    """Lines and their numbers. Blank ones go with the next, so millions cost no more than their bytes."""
    texts = as_text(data).str.extract_all(r"[ \t\r\n]*[^\n]*\n")[0]
    heights = texts.str.count_matches("\n", literal=True).cast(pl.Int64)
    return texts.str.strip_chars(" \t\r\n"), line - 1 + heights.cum_sum()


def _all_look_whole(data: bytes, ends: Positions) -> bool:
    """Whether every line is in braces, and too short to be past a limit."""
    if len(data) < len(ends) * len(b"{}\n"):
        return False
    text, starts = np.frombuffer(data, np.uint8), np.append(0, ends[:-1] + 1)
    last = ends - 1 - (text[ends - 1] == ord("\r"))
    braced = (text[starts] == ord("{")) & (text.take(last, mode="clip") == ord("}"))
    return bool(
        braced.all() and (ends - starts).max() <= min(decoding.MAX_RECORD_BYTES, MAX_LISTS_AND_OBJECTS)
    )


def _tidy(records: pl.DataFrame) -> pl.DataFrame:
    """Drops blank lines and comments, and marks the lines that cannot be an object."""
    text = pl.col("text")
    records = records.with_columns(text.str.strip_chars(" \t\r,\ufeff\x1e"))
    records = records.filter(text != "", ~text.str.contains("^(#|//|```)"))
    fault = (
        pl.when(~text.str.starts_with("{"))
        .then(pl.lit("not a JSON object"))
        .when(~text.str.ends_with("}"))
        .then(pl.lit("broken JSON: the line is cut off"))
    )
    return records.with_columns(pl.col("fault").fill_null(fault))


def _objects(
    name: str, data: bytes, line: int, damaged: bool, limited: bool = True
) -> tuple[JsonBlock, bytes]:
    """The whole objects at the start of `data`, with whatever stands between them as faults; and the rest."""
    brackets = find_brackets(data)
    depth = np.cumsum(brackets.steps(b"{", b"}"), dtype=np.int32)
    # A closing brace too many is left in a gap.
    inside = depth > np.minimum(np.minimum.accumulate(depth), 0)
    edges = brackets.at[np.flatnonzero(np.diff(inside, prepend=False))]
    ends = edges[1::2] + 1
    starts = edges[::2][: len(ends)]
    texts, gaps = cut(data, starts, ends)
    lines = pl.Series(line + np.searchsorted(line_breaks(data), starts))
    texts = texts.str.replace_many({"\r": " ", "\n": "\r"})
    records = _records(name, texts, lines, damaged, limited)

    junk = gaps.str.replace_all(r"(?m)^\s*(//|#).*", "").str.strip_chars_start(" \t\r\n,;[]\ufeff")
    if (junk != "").any():
        strays = pl.DataFrame(
            {"text": junk.str.strip_chars(" \t\r\n,"), "line": lines - junk.str.count_matches("\n")}
        ).filter(pl.col("text") != "")
        strays = strays.with_columns(fault=pl.lit("not a JSON object"))
        records = pl.concat([records, strays]).sort("line", maintain_order=True)
    return JsonBlock.of(records), data[ends[-1] if len(ends) else 0 :]


def _page(data: bytes) -> tuple[int, bytes] | None:
    """Where to cut an unfinished {"key": [{...}, {...}, ... so that both parts can be objects of that shape.

    Gives the end of the last whole element, and the text that opens the list again.
    """
    brackets = find_brackets(data)
    steps = brackets.steps(b"{[", b"}]")
    depth = np.cumsum(steps, dtype=np.int32)
    values = np.flatnonzero((depth == 2) & (steps == 1))
    elements = np.flatnonzero((depth == 2) & (brackets.kind == ord("}")))
    if not len(elements) or not len(values):
        return None
    opening = values[np.searchsorted(values, elements[-1]) - 1]
    before = data[max(0, brackets.at[opening] - 200) : brackets.at[opening] + 1]
    key = re.search(rb'("[^"]*")\s*:\s*\[\Z', before)
    if key is None or depth[opening:].min() < 2:
        return None
    return int(brackets.at[elements[-1]]) + 1, b"{" + key[1] + b":["


def _next_record(data: bytes) -> int | None:
    """After an object that is never closed, where the next one that begins in the same way does."""
    first = re.search(rb'\{\s{0,200}"[^"]{0,200}"', data)
    following = first and re.compile(rb"[,\n][ \t]*+(?=" + re.escape(first[0]) + b")").search(
        data, first.end()
    )
    return following.end() if following else None


def _unclosed(data: bytes, line: int, cut_off: bool) -> JsonBlock:
    text = data.lstrip(b" \t\r\n,[")
    line += data.count(b"\n", 0, len(data) - len(text))
    fault = "broken JSON: the file is cut off" if cut_off else "broken JSON"
    if text and not text.startswith(b"{"):
        fault = "not a JSON object"
    return JsonBlock.of(
        pl.DataFrame({"text": [text[:4096].decode(errors="ignore")], "line": [line], "fault": [fault]})
    )
