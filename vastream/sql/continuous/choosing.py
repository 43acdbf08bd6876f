"""Chooses a join's scheme, by trying each on a sample of the rows that came last."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from vastream.sql.continuous.cubes import Cube, cubes
from vastream.sql.continuous.plan import Join, Window
from vastream.sql.continuous.schemes import Kind, Scheme, Work
from vastream.sql.continuous.tiles import tiles
from vastream.sql.continuous.walks import WEIGHT, Walker, sample_of

# A scheme must promise this share of the highest load to replace the one in use, or one that is simpler.
_TO_MOVE, _TO_COMPLICATE = 0.8, 0.95
# Until the next review the state grows, and with it what each new row joins into.
_GROWTH = 1.5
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
        return Work(inputs, outputs.with_columns(pl.col(WEIGHT) * growth))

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
