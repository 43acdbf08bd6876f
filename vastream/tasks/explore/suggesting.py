"""The charts that a table opens with."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from vastream.tables.duck import Field
from vastream.tables.table import Table
from vastream.tasks.explore.axes import NAMES
from vastream.tasks.explore.charts import TOP, Chart

MOST = 6
_LOOKED_AT = 30


def suggested(table: Table) -> tuple[Chart, ...]:
    return tuple(islice(_charts(table), MOST))


def _charts(table: Table) -> Iterator[Chart]:
    types = dict(islice(table.manifest.columns.items(), _LOOKED_AT))
    numbers, times, texts = (
        [name for name, kind in types.items() if kind == wanted] for wanted in ("number", "time", "text")
    )
    # Of the first segment, which is enough to tell.
    values = {
        it: each.column(Field.of(it)).dictionary.size - 1 for each in table.segments[:1] for it in types
    }
    rows, taken = sum(sum(each.rows) for each in table.segments[:1]), set[str]()
    start, end = _called("start|beg[aiu]n", times), _called("end|finish|stop", times)
    if start and end and texts:
        lane = _called("lane|thread|worker|host|workflow", texts) or texts[0]
        yield Chart(
            kind="timeline", columns=(start, end, lane, _called("kind|type|task|name", texts) or lane)
        )
        taken |= {start, end}
    east, north = _called("(lon|lng|long|longitude)$", numbers), _called("(lat|latitude)$", numbers)
    if east and north and values.get(east):
        yield Chart(kind="map", columns=(east, north))
        taken |= {east, north}
    # Last come those that say little: a single value, or names that never repeat.
    dull = {it for it, count in values.items() if count < 2 or (it in texts and count > 0.9 * rows > TOP)}
    for name in sorted((each for each in types if each not in taken), key=dull.__contains__):
        if name not in dull or len(types) - len(dull) < 2:
            yield Chart(kind="top" if types[name] in NAMES else "histogram", columns=(name,))


def _called(pattern: str, names: Iterable[str]) -> str:
    return next((each for each in names if re.search(f"(^|[^a-z])({pattern})", each.lower())), "")
