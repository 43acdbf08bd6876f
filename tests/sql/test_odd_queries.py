"""Queries on which some engine once differed from DuckDB. Generated queries found them, or their like."""

import pytest
from polars.testing import assert_frame_equal

from tests.online.asking import duckdbs
from vastream.core.errors import InputError

ANSWERED = [
    "SELECT '' AS q FROM a GROUP BY ALL",
    "SELECT 1 FROM a HAVING false",
    "SELECT 1 FROM a HAVING true",
    "SELECT TIMESTAMPTZ '2023-11-15 02:00'::DATE, count(*) FROM a",
    "SELECT count(*) FROM a WHERE t::DATE = TIMESTAMPTZ '2023-11-15 02:00'::DATE + 0",
]
# With what a continuous query says of each.
REFUSED = {
    "SELECT count(a.*) FROM a": "COUNT",
    "SELECT sum(COLUMNS(['n', 'j']) + 1) FROM a": "COLUMNS",
    "SELECT count(*), stddev(n) > 0 FROM a AS s(j, k) WHERE k = 1": r"s\(j, k\)",
    "SELECT count(*), favg(0.5) FROM a": "FAVG",
    "SELECT k FROM a GROUP BY k HAVING geomean(k + 1) > 2.5": "GEOMEAN",
    "SELECT count(*) FROM a GROUP BY ALL HAVING n > 2": "n is not grouped by",
    "SELECT count(*) FROM a WHERE t < localtimestamp AND localtime NOTNULL": "moves by itself",
    "SELECT count(*) FROM a WHERE uuidv7() NOTNULL": "differs each time",
}


@pytest.mark.parametrize("query", [*ANSWERED, *REFUSED])
def test_each_engine_answers_as_duckdb_does_or_names_what_it_cannot_do(engines, frames, query):
    expected = duckdbs(query, frames)
    for name, ask in engines.items():
        if name == "continuous" and query in REFUSED:
            with pytest.raises(InputError, match=f"cannot run continuously: .*{REFUSED[query]}"):
                ask(query)
        else:
            assert_frame_equal(ask(query), expected, check_row_order=False)
