"""USGS RDB time series. Every site has a header of its own, so all are turned into one long table."""

import re
from collections.abc import Iterator

import polars as pl

from vastream.sources.files import decoding
from vastream.sources.files.block import FAULT, Block, FrameBlock, check_width
from vastream.sources.files.decoding import Chunk, as_text, damage, too_long

_HEADER = "agency_cd\tsite_no\tdatetime"
_PART_CELLS = 1_000_000
_START = re.compile(rb"(?:[ \t\r]*+(?:#[^\n]*+)?\n)*+")


def read_rdb(name: str, head: bytes, chunks: Iterator[Chunk]) -> Iterator[Block] | None:
    start = _START.match(head + b"\n")
    rest = head[start.end() if start else 0 :]
    # When nothing matches a query, the answer is all comments.
    is_empty = not rest and re.search(rb"(?i)no sites|geological survey", head)
    return _blocks(name, chunks) if rest.startswith(_HEADER.encode()) or is_empty else None


def _blocks(name: str, chunks: Iterator[Chunk]) -> Iterator[Block]:
    held, line, raw = b"", 1, pl.col("raw")
    header = pl.DataFrame(schema={"raw": pl.String, "line": pl.Int64})
    for chunk in chunks:
        data = held + chunk.data
        end = len(data) if chunk.last else data.rfind(b"\n") + 1
        held = data[end:]
        if len(held) > decoding.MAX_RECORD_BYTES:
            raise too_long(name, line)
        texts = as_text(data[:end]).str.split("\n")[0].str.strip_chars_end("\r").str.strip_prefix("\ufeff")
        lines = pl.DataFrame({"raw": texts, "line": pl.int_range(line, line + len(texts), eager=True)})
        line += len(texts) - 1
        lines = pl.concat([header, lines.filter(~raw.str.contains(r"^\s*(#|$)|^\d+[sdn]\t\d+[sdn]\t"))])
        widths = lines.select(pl.when(raw.str.starts_with(_HEADER)).then(raw.str.count_matches("\t") + 1))
        check_width(name, widest := widths.max().item() or 1)
        # A part is told by the header before it, and even a row that is cut short becomes a record a column.
        header, step = header.clear(), _PART_CELLS // widest
        for start in range(0, max(lines.height, 1), step):
            part = pl.concat([header, lines.slice(start, step)])
            header = part.filter(raw.str.starts_with(_HEADER)).tail(1)
            yield FrameBlock(_long_table(part, unended_line=line))


def _long_table(lines: pl.DataFrame, unended_line: int) -> pl.DataFrame:
    is_header, split = pl.col("raw").str.starts_with(_HEADER), pl.col("raw").str.split("\t")
    lines = lines.with_columns(site=is_header.cum_sum(), cells=split).with_columns(
        width=pl.col("cells").list.len()
    )
    names = (
        lines.filter(is_header)
        .select("site", full="width", parameter="cells", at=pl.int_ranges("width"))
        .explode("parameter", "at")
        .with_columns(pl.col("parameter").str.strip_chars())
    )
    name = pl.col("parameter")
    codes = names.filter(name.str.ends_with("_cd")).select("site", name.str.strip_suffix("_cd"), code_at="at")
    measured = (
        names.filter(pl.col("at") > 2, name != "", ~name.str.ends_with("_cd"))
        .join(codes, on=["site", "parameter"], how="left", maintain_order="left")
        .join(
            codes.filter(name == "tz").select("site", zone_at="code_at"),
            on="site",
            how="left",
            maintain_order="left",
        )
    )
    rows = lines.filter(~is_header).with_columns(start=pl.col("width").cum_sum() - pl.col("width"))
    cells = rows["cells"].explode()
    filled = pl.col("raw").str.strip_chars_end().str.count_matches("\t", literal=True) + 1
    rows = rows.drop("cells").with_columns(damage=damage(rows["raw"]), filled=filled)
    values = rows.join(measured, on="site", maintain_order="left_right")

    def cell(at: pl.Expr) -> pl.Series:
        return cells.gather(
            values.select(pl.when(at < pl.col("width")).then(pl.col("start") + at)).to_series()
        )

    fault = pl.coalesce(
        "damage",
        pl.when(pl.col("filled") > pl.col("full")).then(pl.lit("more cells than the header has")),
        pl.when(pl.col("line") == unended_line, pl.col("width") < pl.col("full")).then(
            pl.lit("cut off: the last row is not whole")
        ),
    )
    return values.select(
        "line",
        "raw",
        "parameter",
        fault.alias(FAULT),
        station=cell(pl.lit(1)),
        time=cell(pl.lit(2)),
        tz_cd=cell(pl.col("zone_at")),
        value=cell(pl.col("at")),
        qualifier=cell(pl.col("code_at")),
    )
