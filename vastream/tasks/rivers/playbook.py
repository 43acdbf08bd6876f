"""The rivers workflows: a report section for each task of the paper (VAStream paper, section 4.2)."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import polars as pl

from vastream.core.errors import InputError
from vastream.core.wording import counted, when
from vastream.core.workflow import Field
from vastream.reports import charts
from vastream.reports.page import table
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.logistic import BIAS
from vastream.rivers.statuses import STATUSES
from vastream.rivers.titles import summed, title, with_unit
from vastream.tasks.moments import Moment
from vastream.tasks.rivers import grading, reasons
from vastream.tasks.rivers.compare import compare, trained_until
from vastream.tasks.rivers.history import readings_of, rows_of, spells, thinned, with_breaks
from vastream.tasks.rivers.retraining import DRIFT, RETRAIN
from vastream.tasks.rivers.stations import standings, weights
from vastream.tasks.status import status
from vastream.tasks.workflows.plain import old_and_new
from vastream.tasks.workflows.playbook import Context, Playbook, Section, Subject

_CHARTS, _POINTS, _BARS = 4, 600, 8
# Fewer stations make no distribution, and the one station's own week is shown.
_MANY, _WEEK = 30, timedelta(days=7)
_TIME = "Time (UTC)"


def _map(title: str, stations: pl.DataFrame, by: pl.Expr, groups: tuple[str, ...] = ()) -> list[str]:
    placed = stations.drop_nulls("lat")
    return [charts.places(title, placed.select("lon", "lat", by), groups)] if placed.height else []


def _statuses(context: Context) -> Iterator[str]:
    """Maps the stations by status, and counts those in trouble over the range."""
    found = standings(context.last)
    counts = ", ".join(f"{found.filter(status=each).height:,} {each}" for each in STATUSES)
    yield f"{counted(found.height, 'station')} at {when(context.last.window.end)} UTC: {counts}."
    yield from _map("Stations by status", found, pl.col("status"), STATUSES)
    summary = context.last.table("summary", context.period).unpivot(STATUSES[:-1], index="window_start")
    yield charts.lines(
        "Stations in trouble",
        summary.select(pl.col("window_start").alias(_TIME), Stations="value", status="variable"),
    )


def _classified(context: Context) -> Iterator[str]:
    """Lists the stations in trouble, with what the logistic model holds against each."""
    found, until = standings(context.last).filter(pl.col("status") != "normal"), trained_until(context.last)
    model = f"a model trained up to {when(until)} UTC" if until else "the built-in rules"
    yield f"{counted(found.height, 'station')} in trouble, by {model}."
    if found.height:
        chief = pl.Series(
            [each and title(each) for each in reasons.chief_reasons(found, weights(context.last))]
        )
        yield table(
            "Worst first",
            found.select(
                Station="station", Name="name", Status="status", Probability="probability", Reason=chief
            ),
        )


def _clustered(context: Context) -> Iterator[str]:
    """Maps the stations by k-means cluster, and gives each cluster's medians."""
    found = standings(context.last).drop_nulls("cluster").sort("cluster")
    features = reasons.measured(found, context.last.settings.cluster.features)
    by = ", ".join(map(title, features)) or "nothing"
    yield f"{counted(found['cluster'].n_unique(), 'cluster')}, by: {by}."
    yield from _map("Stations by cluster", found, pl.format("Cluster {}", "cluster"))
    medians = {summed(each): pl.median(each) for each in features}
    yield table(
        "Medians", found.group_by(Cluster="cluster", maintain_order=True).agg(Stations=pl.len(), **medians)
    )


def _history(moment: Moment, station: str, period: timedelta) -> Iterator[str]:
    readings = readings_of(moment, (station,), period)
    yield f"{station}: {counted(readings.height, 'reading')}, {readings['flag'].count():,} flagged."
    series = thinned(readings, period, _POINTS).partition_by("attribute", "source_column")
    for each in sorted(series, key=_notability, reverse=True)[:_CHARTS]:
        rows = with_breaks(each).select(
            pl.col("time").alias(_TIME), pl.col("value").alias(with_unit(each["attribute"][0]))
        )
        yield charts.lines(title(each["attribute"][0]), rows)
    found = spells(rows_of(moment, "timeline", station, period)).reverse()
    yield table(
        "Its statuses, latest first",
        found.rename({"status": "Status", "start": "From (UTC)", "end": "To (UTC)"}),
    )


def _notability(series: pl.DataFrame) -> tuple[int, float]:
    """Its flags, and how far its last value is from the usual."""
    value = pl.col("value").drop_nulls()
    return series["flag"].count(), series.select(
        ((value.last() - value.median()).abs() / value.std()).fill_nan(0)
    ).item() or 0


def _followed(context: Context) -> Iterator[str]:
    """Charts the readings of the station asked for, or else of the worst, over the range."""
    station, _ = _find(context.last, context.params.get("station", ""))
    return _history(context.last, station, min(context.end - context.start, 52 * _WEEK))


def _find(moment: Moment, asked: str) -> tuple[str, datetime]:
    found = standings(moment).filter(station=asked) if asked else standings(moment)
    if found.is_empty():
        which = f'station "{asked[:80]}"' if asked else "station"
        raise InputError(f"no {which} has a status at {when(moment.window.end)} UTC.")
    return found["station"][0], moment.window.start


def _score(context: Context) -> Iterator[str]:
    """Takes the station's score apart, feature by feature, and charts its last week."""
    moment, station = context.last, context.call.ids["subject"]
    row = standings(moment).filter(station=station)
    score = reasons.score(row, weights(moment))
    yield f"{station} has the status {row['status'][0]}, with a probability of {row['probability'][0]:.1%}."
    parts = score.parts.filter(pl.col("adds") != 0).sort(pl.col("adds").abs(), descending=True).head(_BARS)
    named = parts.select(
        pl.Series(
            ["At a calm station" if each == BIAS else title(each) for each in parts["feature"]],
            dtype=pl.String,
        ),
        pl.col("adds").alias("Log odds"),
    )
    yield charts.bars(f"What speaks for {score.status} against normal", named)
    yield from _history(moment, station, _WEEK)


def _population(context: Context) -> tuple[pl.DataFrame, str]:
    if (stations := standings(context.last)).height >= _MANY:
        return stations, counted(stations.height, "station")
    return rows_of(context.last, "statuses", context.call.ids["subject"], _WEEK), "its last week"


def _distributions(context: Context) -> Iterator[str]:
    """Shows where the station's values lie among the others."""
    (rows, among), own = (
        _population(context),
        standings(context.last).filter(station=context.call.ids["subject"]),
    )
    names = reasons.measured(own, list(ATTRIBUTES))
    shares = {each: float(rows.select((pl.col(each) < own[each][0]).mean()).item() or 0) for each in names}
    yield f"{counted(len(names), 'attribute')} set against {among}, the most unusual first."
    for name in sorted(names, key=lambda each: -abs(shares[each] - 0.5))[:_CHARTS]:
        bins, logged = reasons.distribution(rows.with_columns(all=True), name, "all")
        said = f"{title(name)}: its {own[name][0]:.4g} is above {shares[name]:.0%} of them"
        yield charts.histogram(said, bins.select("low", "high", Count="count"), summed(name), logged=logged)


def _correlations(context: Context) -> Iterator[str]:
    """Gives the strongest rank correlations among the attributes."""
    rows, among = _population(context)
    found = reasons.correlations(rows, reasons.measured(rows, list(ATTRIBUTES))).drop_nulls()
    yield f"{counted(found.height, 'pair')} of attributes that vary, over {among}."
    if (found := found.sort(pl.col("rho").abs(), descending=True, maintain_order=True).head(_BARS)).height:
        pairs = pl.Series([f"{title(x)} and {title(y)}" for x, y in found["x", "y"].rows()])
        yield charts.bars("The strongest", found.select(pairs, pl.col("rho").alias("Spearman's rho")))


def _moves(context: Context, by: str) -> Iterator[str]:
    found = compare(
        context.last, context.version, context.call.ids["candidate"], status(context.stream).revision
    )
    moved = found.stations.filter(pl.col(by) != pl.col(f"old_{by}"))
    share = f"{moved.height:,} of {counted(found.stations.height, 'station')}"
    yield f"At {when(found.new.window.end)} UTC, {share} have another {by}."
    if moved.height:
        counts = moved.group_by(Before=f"old_{by}", After=by).len("Stations")
        yield table(
            f"From {by} to {by}", counts.sort("Stations", "Before", "After", descending=[True, False, False])
        )


def _old_and_new_statuses(context: Context) -> Iterator[str]:
    """Counts the stations in trouble under the live version and under the candidate."""
    yield from _moves(context, "status")
    yield old_and_new(context, "Stations in trouble", pl.sum_horizontal(STATUSES[:-1]).alias("Stations"))


def _old_and_new_clusters(context: Context) -> Iterator[str]:
    """Counts the stations that the candidate puts into another cluster."""
    return _moves(context, "cluster")


_STATION = Field("station", "Station", "Its id. Empty: the worst.")
PLAYBOOK = Playbook(
    inspect=(
        Section("t1_statuses", "T1 Statuses", _statuses),
        Section("t1_1_logistic", "T1.1 Logistic model", _classified),
        Section("t1_2_clusters", "T1.2 K-means clusters", _clustered),
        Section("t2_history", "T2 A station's history", _followed),
    ),
    inspect_fields=(_STATION,),
    watch=DRIFT,
    explain=(
        Section("score", "Score and history", _score),
        Section("t3_distributions", "T3 Distributions", _distributions),
        Section("t4_correlations", "T4 Correlations", _correlations),
    ),
    subject=Subject(_STATION, _find),
    proposal=RETRAIN,
    grade=grading.grade,
    changes=grading.changes,
    compare=(
        Section("t5_compare", "T5 Old and new statuses", _old_and_new_statuses),
        Section("t6_compare", "T6 Old and new clusters", _old_and_new_clusters),
    ),
    how_to_mark="For a score, label some stations on the Rivers page, or with: vastream rivers label",
)
