import polars as pl
import pytest

import vastream
from vastream.core.errors import InputError
from vastream.sql.own import own_aggregates
from vastream.tasks.tables import ask


def test_query_that_breaks_duckdb_fails_alone(monkeypatch):
    @vastream.aggregate
    def heaviness(values, weights):
        return float(values @ weights)

    monkeypatch.setitem(own_aggregates, "heaviness", own_aggregates.pop("heaviness"))
    with pytest.raises(InputError, match="HUGEINT") as refusal:
        vastream.sql("SELECT [-170141183460469231731687303715884105727 - 1]").exact()
    assert "Stack Trace" not in str(refusal.value)
    assert vastream.sql("SELECT heaviness(x) FROM t", {"t": pl.DataFrame({"x": [1, 2]})}).exact().item() == 3


def test_answer_may_have_a_union():
    with ask("SELECT union_value(n := 5) AS it", {}) as found:
        assert next(found.batches)["it"].to_pylist() == [5]
