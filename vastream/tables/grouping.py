"""GROUP BY on ids. Each chunk's result is cached under what is left of the condition in that chunk."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa

from vastream.tables.conditions import Condition
from vastream.tables.duck import Field
from vastream.tables.encoding import Array
from vastream.tables.folding import Folded, fold, stacked
from vastream.tables.memory import memory
from vastream.tables.merged import Merged, merged
from vastream.tables.parts import Part, parts
from vastream.tables.scanning import Grouping, Measure, scanned
from vastream.tables.segment import threads
from vastream.tables.selection import Work, picked
from vastream.tables.table import Table

# One grouping of one segment may fill this share of the cache, before it starts afresh.
_SHARE = 1 / 8
_BYTES_PER_CHUNK = 300


class _Known(dict[tuple[int, Condition], tuple[Folded, int, int]]):
    """For each chunk and condition: the result of a scan, and the range of it that is theirs."""

    nbytes = 0


@dataclass(frozen=True)
class Groups:
    """Keys are ids in the order of their values, and stay so until `values` is asked."""

    folded: Folded
    dictionaries: list[Merged]
    work: Work

    def values(self, key: int, at: Array | slice) -> pa.Array:
        return self.dictionaries[key].take(self.folded.keys[key][at])


def group(
    table: Table,
    keys: tuple[Field, ...],
    measures: tuple[Measure, ...],
    where: Condition,
    is_over: Callable[[], bool],
) -> Groups:
    """Of a table that has rows."""
    dictionaries = [merged(table, each) for each in keys]

    def together(found: Sequence[Folded]) -> Folded:
        ids, rows, measured = stacked(found)
        sizes, operations = (each.size for each in dictionaries), (each.operation for each in measures)
        return fold(list(zip(ids, sizes, strict=True)), rows, list(zip(operations, measured, strict=True)))

    def of(part: Part) -> tuple[Folded, Work]:
        if is_over():
            raise CancelledError
        found, work = chunk_results(part, Grouping(keys, measures))
        ids = [each.ids(part.number, own) for each, own in zip(dictionaries, found.keys, strict=True)]
        found = found._replace(keys=ids)
        return together([found]) if len(found.rows) > 100_000 else found, work

    held, work = list[Folded](), Work()
    for found, done in threads.map(of, parts(table, where)):
        held, work = [*held, found], work + done
        # Folding as it goes keeps no more than the answer in memory, and about as much again.
        if sum(len(each.rows) for each in held[1:]) > len(held[0].rows) + 1_000_000:
            held = [together(held)]
    work.skipped = table.rows - work.cached - work.scanned
    # With no rows, a chunk that none pass gives the columns their types.
    return Groups(together(held or [of(Part(table, 0, {0: False}))[0]]), dictionaries, work)


def chunk_results(part: Part, grouping: Grouping) -> tuple[Folded, Work]:
    """End to end, by the segment's ids or by bins."""
    segment, results = part.segment, memory().results
    known = results.kept((segment.id, grouping), _Known)
    missing = {each[0]: each[1] for each in part.chunks.items() if each not in known}
    found = [known[each] for each in part.chunks.items() if each[0] not in missing]
    if missing:
        new, bounds = scanned(segment, grouping, picked(segment, missing) if found else part.picked)
        found.append((new, 0, len(new.rows)))
        known = known if known.nbytes < _SHARE * results.capacity else _Known()
        known.update(zip(missing.items(), ((new, *each) for each in pairwise(bounds.tolist())), strict=True))
        known.nbytes += new.nbytes + _BYTES_PER_CHUNK * len(missing)
        results.put((segment.id, grouping), known)
    fresh = sum(segment.rows[each] for each in missing)
    work = Work(cached=part.rows - fresh, scanned=fresh)
    return stacked([whole.only(slice(start, end)) for whole, start, end in _joined(found)]), work


def _joined(ranges: list[tuple[Folded, int, int]]) -> list[tuple[Folded, int, int]]:
    """Neighbouring ranges of one result as one."""
    joined = ranges[:1]
    for whole, start, end in ranges[1:]:
        if whole is joined[-1][0] and start == joined[-1][2]:
            start = joined.pop()[1]
        joined.append((whole, start, end))
    return joined
