import polars as pl
import pytest

from tests.continuous.feeding import flow, table
from tests.online.asking import online, stored
from vastream.sql.answering import answer
from vastream.sql.continuous.changes import DIFF, added, netted
from vastream.sql.frames import as_frame


@pytest.fixture(scope="session")
def frames():
    return {"a": table(1, 150), "b": table(2, 25).select("k", "name", y="x", m="n")}


@pytest.fixture(scope="session")
def engines(frames, tmp_path_factory):
    """Each gives a query's last answer."""
    folder = tmp_path_factory.mktemp("sql")
    rows = {name: each.to_arrow(compat_level=pl.CompatLevel.oldest()) for name, each in frames.items()}
    tables = {name: stored(folder / name, each, ["name"], 40) for name, each in rows.items()}

    def exact(query):
        with answer(query, {name: lambda it=it: it for name, it in tables.items()}) as found:
            return as_frame(found.first(1e6, 1e9), flat=True)

    def continuous(query):
        running = flow(query, frames)
        changes = netted(running.step({name: added(each) for name, each in frames.items()}))
        return running.plan.named(changes[[at for at, n in enumerate(changes[DIFF]) for _ in range(n)]])

    return {
        "exact": exact,
        "online": lambda query: list(online(query, tables, steps=2))[-1].rows,
        "continuous": continuous,
    }
