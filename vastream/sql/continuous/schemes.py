"""What all ways of sharing a join among workers have in common, and the work that they are chosen for."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
import polars as pl

from vastream.sql.continuous.walks import WEIGHT
from vastream.tables.encoding import Array

# Of hypercubes, and of tilings by input and output or by input alone.
Kind = Literal["hash", "random", "hybrid", "histogram", "range"]


class Scheme(Protocol):
    """Any rows that may join, one of each input, meet at exactly one worker."""

    @property
    def kind(self) -> Kind: ...

    @property
    def workers(self) -> int: ...

    def routes(self, input: int, rows: pl.DataFrame) -> tuple[Array, Array]:
        """A row's position and a worker, for each copy."""

    def meeting(self, outputs: pl.DataFrame) -> Array:
        """The worker that makes each of these rows of the join."""

    def shape(self, names: Sequence[str]) -> str:
        """In a few words, given the inputs' names."""


class Work(NamedTuple):
    """Weighted samples of some rows that came, and of what they join into."""

    inputs: Sequence[pl.DataFrame]
    outputs: pl.DataFrame

    def loads(self, scheme: Scheme) -> Array:
        found = np.bincount(scheme.meeting(self.outputs), self.outputs[WEIGHT].to_numpy(), scheme.workers)
        for at, rows in enumerate(self.inputs):
            positions, workers = scheme.routes(at, rows)
            found = found + np.bincount(workers, rows[WEIGHT].to_numpy()[positions], scheme.workers)
        return found
