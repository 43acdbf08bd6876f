"""The one order in which a pipeline sees a window's records, whichever engine runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from vastream.core.pipeline import Pipeline
from vastream.core.records import RECEIVED


@dataclass(frozen=True)
class Order:
    """The fields of a pipeline that decide it, small enough to send with a task."""

    key: tuple[str, ...]
    together: str | None
    revisable: bool

    @classmethod
    def of(cls, pipeline: Pipeline[Any]) -> "Order":
        return cls(pipeline.key, pipeline.together, pipeline.revisable)

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys([self.together, *self.key, "time"] if self.together else ["time", *self.key])
        )

    def applied(self, records: pl.DataFrame) -> pl.DataFrame:
        return once_each(records, self.key).sort(self.columns)


def once_each(records: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """One record for each key: the last received where that is stamped, else the earliest."""
    if records.select(key).hash_rows().n_unique() == records.height:
        return records
    # Sorting by every column settles which of two differing records is kept, whatever their order.
    order = list(dict.fromkeys([*({RECEIVED} & set(records.columns)), "time", *key, *records.columns]))
    records = records.sort(order, descending=[name == RECEIVED for name in order], nulls_last=True)
    return records.unique(key, keep="first", maintain_order=True)
