"""TPC-H and two simulated archives, as zstd Parquet files and as tables, and the queries on them."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vastream.sources.tables.cells import TableFormat
from vastream.tables.encoding import Array
from vastream.tasks.tables import import_table, table_names

TPCH = ("lineitem", "part", "partsupp", "supplier", "nation")
TABLES = (*TPCH, "sessions", "readings")
_LINES_PER_SCALE, _PART_ROWS, _START = 6_000_000, 1_000_000, 1_704_067_200
_STATIONS, _ATTRIBUTES = 200, ["discharge", "gage_height", "oxygen", "turbidity", "water_temperature"]

_GERMAN = """partsupp, supplier, nation
    WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY'"""
_IN_1994 = "l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'"
# Q18 and Q20 are cut down to their nested aggregates.
QUERIES = {
    "slow_buffering": """SELECT avg(play_time) AS played FROM sessions
        WHERE buffer_time > (SELECT avg(buffer_time) FROM sessions)""",
    "readings": "SELECT attribute, avg(value) AS mean FROM readings GROUP BY 1 ORDER BY 1",
    "high_water": """SELECT avg(value) AS mean FROM readings r WHERE attribute = 'discharge' AND value >
        (SELECT avg(value) FROM readings WHERE attribute = 'discharge' AND station = r.station)""",
    "q1": """SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice) AS base,
        sum(l_extendedprice * (1 - l_discount)) AS discounted,
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge, avg(l_quantity) AS mean_quantity,
        avg(l_extendedprice) AS mean_price, avg(l_discount) AS mean_discount, count(*) AS orders
        FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
    "q6": f"""SELECT sum(l_extendedprice * l_discount) AS revenue FROM lineitem
        WHERE {_IN_1994} AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
    "q11": f"""SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS value FROM {_GERMAN} GROUP BY 1
        HAVING sum(ps_supplycost * ps_availqty) >
        (SELECT sum(ps_supplycost * ps_availqty) * 0.000012 FROM {_GERMAN}) ORDER BY value DESC, 1""",
    "q17": """SELECT sum(l_extendedprice) / 7.0 AS avg_yearly FROM lineitem, part
        WHERE p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
        AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM lineitem WHERE l_partkey = p_partkey)""",
    "q18": """SELECT count(*) AS lines, sum(l_quantity) AS quantity FROM lineitem
        WHERE l_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)""",
    "q20": f"""SELECT count(*) AS overstocked FROM partsupp
        WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%')
        AND ps_availqty > (SELECT 0.5 * sum(l_quantity) FROM lineitem
        WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND {_IN_1994})""",
}


def prepare(folder: Path, rows: int) -> None:
    """What the folder and the home have already is kept."""
    if not (folder / "lineitem.parquet").exists():
        generate_tpch(folder, rows / _LINES_PER_SCALE, TPCH)
    for name, part in (("sessions", _sessions), ("readings", _readings)):
        if not (file := folder / f"{name}.parquet").exists():
            _write(file, rows, part)
    for name in (each for each in TABLES if each not in table_names()):
        import_table(name, [folder / f"{name}.parquet"], TableFormat(), warn=print)


def generate_tpch(folder: Path, scale: float, tables: Sequence[str]) -> None:
    flags = f"parquet -s {scale} --tables {','.join(tables)} --compression ZSTD(1)"
    subprocess.run([Path(sys.executable).with_name("tpchgen-cli"), *flags.split(), "-o", folder], check=True)


def _write(file: Path, rows: int, part: Callable[[Array, np.random.Generator], pa.Table]) -> None:
    random = np.random.default_rng(1)
    with pq.ParquetWriter(file, part(np.arange(1), random).schema, compression="zstd") as writer:
        for done in range(0, rows, _PART_ROWS):
            writer.write_table(part(np.arange(done, min(done + _PART_ROWS, rows)), random))


def _sessions(at: Array, random: np.random.Generator) -> pa.Table:
    """The paper's video sessions, in the order of time. Buffering grows over it, and shortens play."""
    buffering = random.lognormal(2 + at / 1e8, 0.8)
    playing = random.lognormal(6, 0.8, len(at)) / (1 + buffering / 50)
    return pa.table(
        {"time": _times(at // 10), "buffer_time": buffering.round(2), "play_time": playing.round(1)}
    )


def _readings(at: Array, random: np.random.Generator) -> pa.Table:
    """As a river stream archives them. Each series has a level of its own, and a season."""
    tick, series = np.divmod(at, _STATIONS * len(_ATTRIBUTES))
    level = np.random.default_rng(2).lognormal(3, 0.5, _STATIONS * len(_ATTRIBUTES))[series]
    values = level * random.lognormal(0.5 * np.sin(tick * 2 * np.pi / 35_040), 0.3)
    return pa.table(
        {
            "station": pa.array([f"gauge-{each}" for each in range(_STATIONS)]).take(series % _STATIONS),
            "time": _times(tick * 900),
            "attribute": pa.array(_ATTRIBUTES).take(series // _STATIONS),
            "value": values.round(2),
        }
    )


def _times(seconds: Array) -> pa.Array:
    return pa.array((_START + seconds) * 1_000_000, pa.timestamp("us", "UTC"))
