"""A chart's first picture: its usual sketch, run on a fair sample of the table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vastream.sketches.bins import Categories
from vastream.sketches.summary import Summarised, Summary
from vastream.sketches.tally import Tally
from vastream.sketches.timeline import Traced
from vastream.sql.online.intervals import LEAST_ROWS, of_mean
from vastream.tables.conditions import Condition, Joined, Not, Sampled
from vastream.tables.duck import Field
from vastream.tables.encoding import NULL
from vastream.tasks.explore.charts import Chart, Picture, Plan
from vastream.tasks.explore.sampling import Sampling
from vastream.tasks.explore.view import View

# With fewer of the view's rows in the sample, a picture is mostly noise.
LEAST_SEEN = 1_000


class SampledSummary(NamedTuple):
    found: Summarised
    # The interval of the mean, if it has one.
    mean: tuple[float, float] | None


class Estimator(NamedTuple):
    sample: View
    sampling: Sampling

    @classmethod
    def of(cls, view: View) -> "Estimator | None":
        """None if the view has no sample, or too few rows in it."""
        sample = view.sample()
        if sample is None or sample.result(Tally()).counts < LEAST_SEEN:
            return None
        return cls(sample, Sampling(sample.table.rows, view.table.rows, _is_by_chance(view.where)))

    def picture(self, plan: Plan, chart: Chart | None) -> Picture | None:
        """Of a plan made for the sample. With no chart, it counts the rows. None where it would mislead."""
        picture = replace(plan.picture(self.sample.result(plan.sketch)), sampling=self.sampling)
        if isinstance(plan.sketch, Summary):
            # Its ends would be of rows that may not be in the view.
            if self.sampling.is_redrawn:
                return None
            mean = self._mean(plan.sketch.field, picture.value)
            return replace(picture, value=SampledSummary(picture.value, mean))
        return picture if chart is None or _is_telling(picture, chart) else None

    def _mean(self, field: Field, found: Summarised) -> tuple[float, float] | None:
        """Rows that are all alike say nothing of how far the others stray."""
        if found.finite < LEAST_ROWS or not found.deviation or found.ends[0] == found.ends[1]:
            return None
        cubes = 0.0
        with np.errstate(all="ignore"):
            for part in self.sample.parts:
                ids = (column := part.segment.column(field)).picked_ids(part.picked)
                off = (column.dictionary.numbers()[ids[ids != NULL]] - found.mean) / found.deviation
                cubes += (off * off * off)[np.isfinite(off)].sum()
        # In standard deviations from the mean, where nothing cancels or overflows.
        count, sums, squares, third = np.array([[found.finite], [0], [found.finite - 1], [cubes]])
        low, high = of_mean(count, sums, squares, third, self.sampling.share)
        return found.mean + found.deviation * low.item(), found.mean + found.deviation * high.item()


def _is_telling(picture: Picture, chart: Chart) -> bool:
    if isinstance(picture.value, Traced):
        return picture.value.total >= LEAST_SEEN
    counts = picture.value.counts[1:-1]
    if len(chart.columns) > 1:
        return bool(counts[:, 1:-1].sum() >= LEAST_SEEN)
    if isinstance(picture.axes[0].bins, Categories):
        # Among rare values, the commonest in a sample are only the luckiest.
        return bool(len(counts) and counts[0].sum() >= LEAST_ROWS)
    return bool(counts.sum() >= LEAST_SEEN)


def _is_by_chance(where: Condition) -> bool:
    if isinstance(where, Joined):
        return any(map(_is_by_chance, where.parts))
    return _is_by_chance(where.part) if isinstance(where, Not) else isinstance(where, Sampled)
