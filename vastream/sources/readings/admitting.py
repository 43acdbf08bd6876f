"""Readings that come as messages."""

import polars as pl

from vastream.core.records import REASON
from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources.messages import lacking
from vastream.sources.readings.units import Conversion, conversion

_CONVERSIONS = pl.Schema(
    {"attribute": pl.String(), "unit": pl.String(), "_scale": pl.Float64(), "_zero": pl.Float64()}
)


def admit_readings(readings: pl.DataFrame) -> pl.DataFrame:
    """A reading needs a station, an attribute and a value, which is converted if it names another unit."""
    stated = readings.select("attribute", "unit").unique().iter_rows()
    known = [(*each, *how) for each in stated if (how := _conversion(*each)) is not None]
    conversions = pl.DataFrame(known, _CONVERSIONS, orient="row")
    readings = readings.join(
        conversions, ["attribute", "unit"], "left", nulls_equal=True, maintain_order="left"
    )
    unknown = pl.when(pl.col("_scale").is_null()).then(pl.format("not a known unit of {}", "attribute"))
    own_units = {name: each.unit for name, each in ATTRIBUTES.items()}
    return readings.with_columns(
        pl.coalesce(lacking("station", "attribute", "value"), unknown).alias(REASON),
        value=(pl.col("value") - pl.col("_zero")) * pl.col("_scale"),
        unit=pl.col("attribute").replace_strict(own_units, default=pl.col("unit"), return_dtype=pl.String),
        source_column=pl.coalesce("source_column", "attribute"),
        source_value=pl.coalesce("source_value", "value"),
        source_unit=pl.when(pl.col("source_value").is_null()).then("unit").otherwise("source_unit"),
    ).drop("_scale", "_zero")


def _conversion(attribute: str, unit: str | None) -> Conversion | None:
    if not unit or attribute not in ATTRIBUTES or unit == ATTRIBUTES[attribute].unit:
        return Conversion()
    return conversion(attribute, unit[:200])
