"""Chooses a join's scheme, by trying each on a sample of the rows that came last."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from vastream.sql.continuous.cubes import Cube, cubes
from vastream.sql.continuous.plan import Join, Window
from vastream.sql.continuous.schemes import Kind, Scheme, Work
from vastream.sql.continuous.tiles import tiles
from vastream.sql.continuous.walks import LOT, LOTS, MOST_WALKS, WEIGHT, Walker, sample_of

# A scheme must promise this share of the highest load to replace the one in use, or one that is simpler.
_TO_MOVE, _TO_COMPLICATE = 0.8, 0.95
# The state triples by the next review, so until then a new row joins into twice as much on average.
_GROWTH = 2
# At most so many stand in for each row of the output.
_COPIES = 16
# From the simplest.
_KINDS: tuple[Kind, ...] = ("hash", "random", "hybrid", "histogram")


def chosen(
    join: Join,
    walker: Walker,
    recent: Sequence[pl.DataFrame],
    workers: int,
    kind: Kind | Literal["auto"],
    now: Scheme | None,
    random: np.random.Generator,
) -> Scheme:
    """Schemes are fitted to the earlier rows and judged on the later, so sorted arrival cannot fool them."""

    growth = 1 if any(isinstance(each, Window) for each in join.with_inputs()) else _GROWTH

    def work(parts: Sequence[pl.DataFrame]) -> Work:
        inputs = [sample_of(each, random) for each in parts]
        outputs = pl.concat((walker.outputs(at, it) for at, it in enumerate(inputs)), how="diagonal")
        return Work(inputs, _foreseen(join, outputs, growth, random))

    earlier, later = (
        work([it[: len(it) * 2 // 3] for it in recent]),
        work([it[len(it) * 2 // 3 :] for it in recent]),
    )
    best: Scheme = Cube("hash")
    least = np.inf
    for each in _KINDS if kind == "auto" else (kind,):
        found: Sequence[Scheme] = (tiles if each in ("histogram", "range") else cubes)(
            each, join, earlier, workers
        )
        for scheme in found:
            if (highest := later.loads(scheme).max()) < least * _TO_COMPLICATE:
                best, least = scheme, highest
    return now if now and now.workers <= workers and not least < later.loads(now).max() * _TO_MOVE else best


def _foreseen(join: Join, outputs: pl.DataFrame, growth: float, random: np.random.Generator) -> pl.DataFrame:
    """Rows to come draw their own lots. So a heavy row of the sample stands in many times, with new ones."""
    if outputs.is_empty():
        return outputs
    before = outputs[WEIGHT].to_numpy().cumsum()
    count = min(int(before[-1] * _COPIES) + 1, MOST_WALKS)
    drawn: pl.DataFrame = outputs[before.searchsorted((np.arange(count) + 0.5) * before[-1] / count)]
    lots = {
        LOT.format(at): random.integers(0, LOTS, count, np.uint16)
        for at, each in enumerate(join.inputs)
        if not each.retracts
    }
    return drawn.with_columns(pl.lit(before[-1] * growth / count).alias(WEIGHT), **lots)
