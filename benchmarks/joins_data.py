"""TPC-H with Zipf skew put in, and simulated rain and stage. Each workload is a query with its tables."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from benchmarks.online_data import generate_tpch
from vastream.tables.encoding import Array

_YEAR = 365 * 86_400
_COLUMNS = {
    "lineitem": ["l_orderkey", "l_partkey", "l_suppkey", "l_extendedprice", "l_shipdate"],
    "orders": ["o_orderkey", "o_custkey"],
    "customer": ["c_custkey", "c_nationkey", "c_acctbal"],
    "partsupp": ["ps_partkey", "ps_suppkey", "ps_supplycost"],
    "part": ["p_partkey", "p_brand"],
    "supplier": ["s_suppkey", "s_nationkey"],
}


class Workload(NamedTuple):
    query: str
    tables: dict[str, pl.DataFrame]


@cache
def tpch(scale: float) -> dict[str, pl.DataFrame]:
    with TemporaryDirectory(prefix="vastream-bench-") as folder:
        generate_tpch(Path(folder), scale, list(_COLUMNS))
        read = {
            name: pl.read_parquet(Path(folder, f"{name}.parquet"), columns=it)
            for name, it in _COLUMNS.items()
        }
    return {
        name: each.cast({cs.decimal(): pl.Float64, cs.integer(): pl.Int64}) for name, each in read.items()
    }


def zipf(count: int, among: int, power: float, seed: int = 1) -> Array:
    chances = np.arange(1, among + 1) ** -float(power)
    return np.random.default_rng(seed).choice(among, count, p=chances / chances.sum())


def near_orders() -> Workload:
    """Mostly input: pairs of orders whose skewed keys lie close."""
    orders = _shuffled(tpch(0.2)["orders"])
    tables = {
        it: orders.with_columns(o_custkey=zipf(len(orders), 20 * len(orders), 0.6, at))
        for at, it in enumerate("ab")
    }
    return Workload("SELECT count(*) FROM a JOIN b ON abs(a.o_custkey - b.o_custkey) <= 2", tables)


def rain_and_stage() -> Workload:
    """Mostly output: gauges report most during storms. A year comes in no order of time."""
    random = np.random.default_rng(1)
    storms, strengths = random.uniform(0, _YEAR, 30), 1 / np.arange(1, 31)

    def readings(count: int, in_storms: float) -> pl.DataFrame:
        stormy = random.choice(storms, count, p=strengths / strengths.sum()) + random.normal(0, 3_600, count)
        seconds = np.where(random.random(count) < in_storms, stormy, random.uniform(0, _YEAR, count))
        return pl.DataFrame({"time": pl.Series(seconds * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))})

    query = "SELECT count(*) FROM rain r JOIN stage s ON s.time BETWEEN r.time AND r.time + INTERVAL 2 MINUTE"
    return Workload(query, {"rain": readings(200_000, 0.15), "stage": readings(400_000, 0.1)})


def lines_of_parts() -> Workload:
    """The core of Q9 over a year's lines, whose key into partsupp has Zipf skew 2."""
    tables = tpch(0.2)
    lines, supplies = (
        tables["lineitem"].filter(pl.col("l_shipdate").dt.year() == 1994),
        _shuffled(tables["partsupp"]),
    )
    keys = supplies[zipf(len(lines), len(supplies), 2)]
    lines = lines.with_columns(l_partkey=keys["ps_partkey"], l_suppkey=keys["ps_suppkey"])
    query = """SELECT p_brand, sum(l_extendedprice - ps_supplycost) FROM lineitem, partsupp, part
        WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND p_partkey = l_partkey GROUP BY 1"""
    return Workload(
        query, {"lineitem": lines, "partsupp": _shuffled(supplies, 2), "part": _shuffled(tables["part"])}
    )


def revenue(rows: int) -> Workload:
    """The core of Q5, with Zipf skew 1 on the orders' customers."""
    tables = dict(tpch(rows / 7_650_000))
    tables["orders"] = tables["orders"].with_columns(
        o_custkey=1 + zipf(len(tables["orders"]), len(tables["customer"]), 1)
    )
    query = """SELECT c_nationkey, sum(l_extendedprice) FROM lineitem, orders, customer
        WHERE l_orderkey = o_orderkey AND o_custkey = c_custkey GROUP BY 1"""
    return Workload(query, {name: tables[name] for name in ("lineitem", "orders", "customer")})


def fanning_out() -> Workload:
    """Each line meets every customer of its supplier's nation, about 180."""
    query = """SELECT s_nationkey, sum(l_extendedprice * c_acctbal) FROM lineitem, supplier, customer
        WHERE l_suppkey = s_suppkey AND s_nationkey = c_nationkey GROUP BY 1"""
    return Workload(query, {name: tpch(0.03)[name] for name in ("lineitem", "supplier", "customer")})


def _shuffled(rows: pl.DataFrame, seed: int = 1) -> pl.DataFrame:
    return rows[np.random.default_rng(seed).permutation(len(rows))]
