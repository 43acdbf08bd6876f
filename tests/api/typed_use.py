"""What a user's type checker makes of `import vastream`. mypy reads this file, and nothing runs it."""

from typing import assert_type

import polars as pl

import vastream


def use() -> None:
    assert_type(vastream.sql("SELECT 1").exact(), pl.DataFrame)
    for step in vastream.sql("SELECT avg(a) FROM t", {"t": "t.csv"}).online(error=0.01):
        assert_type(step.fraction, float)
    rain = vastream.table("rain")
    for changes in vastream.sql(rain.where(rain["mm"] > 10).select(n=rain.count())).continuous():
        assert_type(changes, pl.DataFrame)
    assert_type(vastream.stream("news").events(words="flood"), pl.DataFrame)

    @vastream.aggregate
    def spread(values: list[float], weights: list[float]) -> float:
        return max(values) - min(values)

    assert_type(spread([1], [1]), float)
    # In strict mode, each of these comments is itself an error once its line passes.
    vastream.sql(5)  # type: ignore[arg-type]
    vastream.tabel("rain")  # type: ignore[attr-defined]
