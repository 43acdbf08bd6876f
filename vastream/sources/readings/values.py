"""Takes the values out of a wide or a long table, one to a row, and converts them."""

import re
from collections.abc import Callable, Mapping

import polars as pl

from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources.files.block import Block, plain_name, printable
from vastream.sources.files.numbers import NumberReader, is_missing
from vastream.sources.readings.format import ReadingFormat
from vastream.sources.readings.layout import Layout
from vastream.sources.readings.measures import Measure, Measures
from vastream.sources.readings.parameters import usgs_units
from vastream.sources.readings.titles import titled_parameter, titled_units
from vastream.sources.readings.units import Conversion

_MARKS = [-9999.0, -9999.9, -9999.99, -99_999.0, -999_999.0, -9_999_999.0]
# A tidal river may really flow at these rates.
_MARKS_BUT_FOR_DISCHARGE = [-999.0, -999.9, -999.99, -888.88, -6999.0, -7999.0]
# Often marks too, but a large river or an estuary may really read them.
_DOUBTFUL = [*_MARKS_BUT_FOR_DISCHARGE, 6999.0, 7999.0, 9999.0, 99_999.0, 999_999.0]
# What the USGS, loggers and spreadsheets write in place of a value.
_WORDS = (
    r"(?i)^(ice|eqp|ssn|dis|bkw|rat|mnt|fld|dry|zfl|pr|tst|m|nd|nr|n\.a\.|missing|no ?data|err(or)?|#.*[!?]"
    r"|[-–—*?._]+)$"
)
_LABELS = ("attribute", "unit", "source_column", "source_unit")
_TABLE = pl.Schema({**dict.fromkeys(_LABELS, pl.Categorical()), "scale": pl.Float64(), "zero": pl.Float64()})
_NOTHING = pl.lit(None, pl.String)


class Values:
    """Reads one file's values."""

    def __init__(
        self, file: str, format: ReadingFormat, measures: Measures, note: Callable[[str], None]
    ) -> None:
        self._file, self._measures, self._note = file, measures, note
        self._numbers = NumberReader(file, format.decimal_comma)
        self._marks = [*_MARKS, *map(float, format.no_data)]

    def read(self, block: Block, cells: pl.DataFrame, layout: Layout, rows: pl.Series) -> pl.DataFrame:
        """A row for each cell in `rows` that may hold a value: its `row`, and READINGS but station and time.

        `value` is null where there is none, and `unreadable` says that something else stands there.
        """
        cells = cells[rows]
        if {"attribute", "value"} <= set(layout.roles):
            values, measures = self._long(block, cells, layout.roles)
        else:
            values, measures = self._wide(block, cells, layout)
        values = values.with_columns(row=rows.gather(values["row"]))
        values = self._with_numbers(values, block)

        table = []
        first_rows = (
            values.filter(pl.col("source_value").is_not_null()).group_by("measure").agg(pl.min("row"))
        )
        first_row = dict(first_rows.iter_rows())
        for index, (column, measure) in enumerate(measures):
            scale, zero = measure.conversion or (1.0, 0.0)
            if index in first_row:
                self._check(
                    column, measure, block.header_line if layout.measured else block.lines[first_row[index]]
                )
            table.append((measure.attribute, measure.unit, column, measure.source_unit, scale, zero))
        values = values.hstack(pl.DataFrame(table, schema=_TABLE, orient="row")[values["measure"]])

        number = pl.col("source_value")
        is_mark = number.is_in(_MARKS_BUT_FOR_DISCHARGE) & ~pl.col("measure").is_in(_maybe_tidal(values))
        self._tell_of_doubtful(values.filter(number.is_in(_DOUBTFUL), ~is_mark))
        converted = (number - pl.col("zero")) * pl.col("scale")
        # Rounding takes off the last digits, which are the float's and not the gauge's.
        value = (
            pl.when((pl.col("scale") == 1) & (pl.col("zero") == 0))
            .then(number)
            .otherwise(converted.round_sig_figs(12))
        )
        return values.select(
            "row",
            *_LABELS,
            "source_value",
            "unreadable",
            pl.col("qualifier").cast(pl.Categorical),
            value=pl.when(~is_mark & converted.is_finite()).then(value),
        )

    def _wide(
        self, block: Block, cells: pl.DataFrame, layout: Layout
    ) -> tuple[pl.DataFrame, list[tuple[str, Measure]]]:
        unit = layout.roles.get("unit")
        if unit and len(layout.measured) == 1:
            [(column, qualifier)] = layout.measured.items()
            roles = {"value": column, "unit": unit} | ({"qualifier": qualifier} if qualifier else {})
            return self._long(block, cells, roles)
        measures = [(name, self._measure(block, name)) for name in layout.measured]
        measures = [
            (name, each)
            for name, each in measures
            if each.attribute in ATTRIBUTES or _has_numbers(cells[name])
        ]
        parts = [
            pl.DataFrame([cells[each] for each in {name, layout.measured[name]} if each]).select(
                row=pl.int_range(pl.len(), dtype=pl.UInt32),
                measure=pl.lit(index, pl.UInt32),
                text=pl.col(name).cast(pl.String),
                qualifier=_qualifier(layout.measured[name]),
            )
            for index, (name, _) in enumerate(measures)
        ]
        schema = {"row": pl.UInt32, "measure": pl.UInt32, "text": pl.String, "qualifier": pl.String}
        return pl.concat(parts) if parts else pl.DataFrame(schema=schema), _apart_from_specific(measures)

    def _measure(self, block: Block, column: str) -> Measure:
        stated = block.units.get(column) or titled_units(block.titles, column)
        if not stated and "agency_cd" in block.columns():
            stated = usgs_units(column)
        return self._measures.of(column, titled_parameter(block.titles, column) or column, stated)

    def _long(
        self, block: Block, cells: pl.DataFrame, roles: Mapping[str, str]
    ) -> tuple[pl.DataFrame, list[tuple[str, Measure]]]:
        def cell(role: str) -> pl.Expr:
            return pl.col(roles[role]).cast(pl.String) if role in roles else _NOTHING

        describing = ["attribute", "unit", "source_column", "statistic", "sensor"]
        values = cells.select(
            *(cell(role).alias(role) for role in describing),
            row=pl.int_range(pl.len(), dtype=pl.UInt32),
            text=cell("value"),
            qualifier=_qualifier(roles.get("approval"), roles.get("qualifier")),
        )
        kinds = values.select(describing).unique(maintain_order=True)
        in_header = [*block.units.get(roles["value"], ()), *re.findall(r"[(\[](.*)[)\]]", roles["value"])]
        measures = []
        for kind in kinds.iter_rows():
            name, unit, column, statistic, sensor = ((each or "").strip() for each in kind)
            # Spreadsheets drop a code's leading zeros.
            name = name.zfill(5) if name.isdigit() else name or roles["value"]
            statistic = "" if statistic.lstrip("0") in ("", "11") else statistic
            column = column or ":".join(filter(None, (name, statistic, sensor)))
            measures.append((column, self._measures.of(column, name, [unit] if unit else in_header)))
        values = values.join(
            kinds.with_row_index("measure"), on=describing, nulls_equal=True, maintain_order="left"
        )
        return values.drop(describing), _without_unit_among_others(measures)

    def _with_numbers(self, values: pl.DataFrame, block: Block) -> pl.DataFrame:
        text, qualifier = values["text"], values["qualifier"]
        odd = (text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()).arg_true()
        words = text.gather(odd).str.strip_chars()
        is_word = pl.select(is_missing(pl.lit(words)) | words.str.contains(_WORDS)).to_series()
        # A value beyond what the instrument can tell is given as that limit.
        limit = words.str.extract(r"^([<>])")
        if limit.count():
            text = text.clone().scatter(odd, words.str.strip_chars_start("<>= "))
            both = pl.concat_str(
                limit, qualifier.gather(odd).alias("given"), separator=":", ignore_nulls=True
            )
            qualifier = qualifier.clone().scatter(odd, pl.select(both.replace("", None)).to_series())
        numbers = self._numbers.read(text, block.lines.gather(values["row"]), block.separator)
        unreadable = pl.repeat(False, values.height, eager=True).scatter(
            odd, numbers.gather(odd).is_null() & ~is_word
        )
        return values.with_columns(
            qualifier=qualifier,
            unreadable=unreadable,
            source_value=pl.when(numbers.is_finite() & ~numbers.is_in(self._marks)).then(numbers),
        )

    def _tell_of_doubtful(self, values: pl.DataFrame) -> None:
        known = values.filter(pl.col("attribute").cast(pl.String).is_in(list(ATTRIBUTES)))
        for column, number in known["source_column", "source_value"].unique(maintain_order=True).rows():
            self._note(
                f'"{printable(column, 120)}" holds {number:g}, which is taken as a measurement. '
                f"If it stands for no value, pass --no-data {number:g}."
            )

    def _check(self, column: str, measure: Measure, line: int | None) -> None:
        measure.check(column, self._file, line)
        if measure.source_unit is None and measure.unit not in (None, "pH"):
            name = printable(column, 120)
            self._note(
                f'"{name}" names no unit, and is taken as {measure.unit}. If not, pass --unit "{name}=UNIT".'
            )


def _maybe_tidal(values: pl.DataFrame) -> list[int]:
    """The measures of discharge, but for those that flow forwards wherever they hold no mark."""
    number = pl.col("source_value")
    lowest = number.filter(~number.is_in(_MARKS_BUT_FOR_DISCHARGE)).min()
    found = values.filter(attribute="discharge").group_by("measure").agg(lowest.fill_null(-1))
    return found.filter(number < 0)["measure"].to_list()


def _without_unit_among_others(measures: list[tuple[str, Measure]]) -> list[tuple[str, Measure]]:
    """Rows that name no unit cannot be converted if others of their name are in one that must be."""
    converted = {name for name, each in measures if each.conversion != Conversion()}
    return [
        (name, each._replace(conversion=None) if name in converted and each.source_unit is None else each)
        for name, each in measures
    ]


def _has_numbers(cells: pl.Series) -> bool:
    """Whether a column with an unusual name is measured, and is not one of remarks or times."""
    text = cells.cast(pl.String).str.strip_chars().drop_nulls()
    numbers = text.str.contains(r"^['<>=\s]*[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?$").sum()
    if numbers * 2 > len(text) or not numbers:
        return bool(numbers)
    words = pl.select((is_missing(pl.lit(text)) | text.str.contains(_WORDS)).sum()).item()
    return bool(numbers * 2 >= len(text) - words)


def _qualifier(*columns: str | None) -> pl.Expr:
    """The columns' codes, parted by colons as in RDB. JSON has them in lists."""
    codes = [
        pl.col(column)
        .cast(pl.String)
        .str.replace_all(r'^\s*\["?|"?\]\s*$', "")
        .str.replace_all(r'",\s*"', ":")
        .str.strip_chars()
        .replace("", None)
        for column in columns
        if column
    ]
    return pl.concat_str(codes, separator=":", ignore_nulls=True).replace("", None) if codes else _NOTHING


def _apart_from_specific(measures: list[tuple[str, Measure]]) -> list[tuple[str, Measure]]:
    """A sonde that gives specific conductance also gives conductivity, which is not corrected to 25 degC."""
    names = [plain_name(name) for name, each in measures if each.attribute == "conductance"]
    if not any(name.startswith("sp") for name in names):
        return measures
    return [
        (name, Measure("conductivity", each.source_unit, each.source_unit, Conversion()))
        if each.attribute == "conductance" and re.match(r"cond(?!uctance)", plain_name(name))
        else (name, each)
        for name, each in measures
    ]
