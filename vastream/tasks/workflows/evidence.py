"""How a version does against the live one: on what analysts have marked, and in what it changes."""

from datetime import datetime
from typing import Literal

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.core.wording import counted, when
from vastream.engines.cursor import Document
from vastream.engines.stream import Decision, Stream
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import windows_touching
from vastream.tasks.labels import in_force
from vastream.tasks.refine import decisions, differences
from vastream.tasks.workflows import plain
from vastream.tasks.workflows.playbook import GRADES, Playbook

DECISIONS = pl.Schema(
    {
        "when": TIME,
        "kind": pl.String(),
        **dict.fromkeys(("version", "replaced"), pl.Int64()),
        **dict.fromkeys(("who", "why", "run", "evidence"), pl.String()),
    }
)

# Scores that differ by less are the same.
_NOTICEABLE = 0.001
# Having this much of a mark less right is worse.
_PART_OF_A_MARK = 0.25
# From so many marks on, a sweep keeps the last third back.
_ENOUGH_TO_HOLD_OUT = 3
_NAMED = 5

# A `lower` score has no fewer marks right, but changes what is only presumed to be right.
Verdict = Literal["better", "the same", "lower", "worse", "unmarked"]


class Score(Document):
    """The weighted share of the marks that each version has right, from 0 to 1."""

    marks: int
    live: float
    candidate: float
    # How many marks each has right, without what is only presumed.
    live_right: float
    candidate_right: float

    @property
    def verdict(self) -> Verdict:
        if self.candidate_right < self.live_right - _PART_OF_A_MARK:
            return "worse"
        if abs(self.candidate - self.live) <= _NOTICEABLE:
            return "the same"
        return "better" if self.candidate > self.live else "lower"

    def said(self) -> str:
        right = f"{self.candidate_right:.1f} of {counted(self.marks, 'mark')} right"
        return (
            f"{self.candidate:.3f} against the live {self.live:.3f} ({right}, against {self.live_right:.1f})"
        )


class Evidence(Document):
    version: int
    against: int
    start: datetime
    end: datetime
    differences: list[str]
    # On the marks before `test_from`, and on those from then on.
    chosen_on: Score | None
    test_from: datetime | None
    held_out: Score | None
    changes: dict[str, int]
    # The marks that it has less right than the live version, which the totals may hide.
    spoilt: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """Worse on either part is worse. Otherwise the marks that were kept back have the last word."""
        verdicts = [each.verdict for each in (self.held_out, self.chosen_on) if each]
        return "worse" if "worse" in verdicts else next(iter(verdicts), "unmarked")

    def headline(self) -> str:
        later = self.held_out and self.held_out.verdict == self.verdict
        return self._verdict_in_words().replace(
            "Version", "On the marks that were kept back, version" if later else "Version", 1
        )

    def _verdict_in_words(self) -> str:
        since = "" if self.spoilt else ", since it changes what nobody has marked"
        return {
            "better": f"Version {self.version} scores better than the live version {self.against}.",
            "the same": f"Version {self.version} scores no better than the live version {self.against}.",
            "lower": f"Version {self.version} scores lower than the live version {self.against}{since}.",
            "worse": f"Version {self.version} has fewer marks right than the live version {self.against}.",
            "unmarked": f"Nothing is marked in this range, so version {self.version} has no score.",
        }[self.verdict]

    def changed(self) -> str:
        return ", ".join(f"{what} ({count:,})" for what, count in self.changes.items() if count) or "nothing"

    def lines(self) -> list[str]:
        split = f"{when(self.test_from)} UTC" if self.test_from else ""
        found = [
            self.headline(),
            f"It differs in: {'; '.join(self.differences) or 'no setting, only the records or the code'}.",
        ]
        if self.chosen_on:
            found.append(
                f"On the marks{f' before {split}' * bool(split)}, it scores {self.chosen_on.said()}."
            )
        if self.held_out:
            found.append(f"On the later marks, which were kept back, it scores {self.held_out.said()}.")
        if self.spoilt:
            more = f"; and {len(self.spoilt) - _NAMED:,} more" * (len(self.spoilt) > _NAMED)
            found.append(f"Newly wrong: {'; '.join(self.spoilt[:_NAMED])}{more}.")
        return [*found, f"What changes: {self.changed()}."]


def weigh(
    stream: Stream,
    playbook: Playbook,
    version: int,
    against: int,
    start: datetime,
    end: datetime,
    test_from: datetime | None = None,
) -> Evidence:
    old, new = (_grades(stream, playbook, each, against, start, end) for each in (against, version))
    later = pl.col("time") >= test_from if test_from else pl.lit(False)
    return Evidence(
        version=version,
        against=against,
        start=start,
        end=end,
        differences=differences(stream, against, version),
        chosen_on=_score(old.filter(~later), new.filter(~later)),
        test_from=test_from,
        held_out=_score(old.filter(later), new.filter(later)),
        changes=(playbook.changes or plain.changes)(stream, version, against, start, end),
        spoilt=tuple(_spoilt(stream, old, new)),
    )


def weigh_whole(stream: Stream, playbook: Playbook, version: int) -> Evidence:
    """Against the live version, over all the time that both have."""
    live = stream.live()
    return weigh(stream, playbook, version, live, *common_range(stream, [live, version], DAWN, DUSK))


def grounds(decision: Decision) -> list[str]:
    """Its evidence in words."""
    return Evidence.model_validate(decision.evidence).lines() if decision.evidence else []


def decision_table(stream: Stream) -> pl.DataFrame:
    rows = [dict(each) | {"evidence": " ".join(grounds(each))} for each in decisions(stream)]
    return pl.DataFrame(rows, DECISIONS)


def common_range(
    stream: Stream, versions: list[int], start: datetime, end: datetime
) -> tuple[datetime, datetime]:
    """The part of a range in which all the versions have results."""
    found = [windows_touching(stream, each, start, end) for each in versions]
    if all(found):
        start, end = max(each[0].start for each in found), min(each[-1].end for each in found)
    if not all(found) or start >= end:
        raise InputError(
            f"versions {' and '.join(map(str, versions))} have no analysed window in common in that range."
        )
    return start, end


def usual_split(
    stream: Stream, playbook: Playbook, live: int, start: datetime, end: datetime
) -> datetime | None:
    return last_third(_grades(stream, playbook, live, live, start, end).drop_nulls("mark")["time"])


def last_third(times: pl.Series) -> datetime | None:
    """The time from which the last third lie, if there are enough, and some lie before it."""
    times = times.sort()
    if len(times) < _ENOUGH_TO_HOLD_OUT or (split := times[len(times) * 2 // 3]) == times[0]:
        return None
    found: datetime = split
    return found


def best(found: list[Evidence]) -> Evidence:
    """By the earlier marks alone. Of equals, and without marks, the one that changes least, but something."""

    def merit(each: Evidence) -> tuple[object, ...]:
        score, changed = each.chosen_on, sum(each.changes.values())
        marked = (
            (score.verdict != "worse", round(score.candidate / _NOTICEABLE), round(score.candidate_right, 1))
            if score
            else (True, 0, 0)
        )
        return *marked, changed > 0, -changed, -each.version

    return max(found, key=merit)


def _grades(
    stream: Stream, playbook: Playbook, version: int, live: int, start: datetime, end: datetime
) -> pl.DataFrame:
    return playbook.grade(stream, version, live, start, end) if playbook.grade else GRADES.to_frame()


def _spoilt(stream: Stream, old: pl.DataFrame, new: pl.DataFrame) -> list[str]:
    both = old.join(new, "mark", suffix="_now")
    worse = set(both.filter(pl.col("right_now") < pl.col("right") - _PART_OF_A_MARK)["mark"])
    return [
        f"mark {each.number} ({each.label}), {each.title or each.subjects[0]}"
        for each in in_force(stream)
        if each.number in worse
    ]


def _score(old: pl.DataFrame, new: pl.DataFrame) -> Score | None:
    if not (marks := old["mark"].drop_nulls().n_unique()):
        return None
    share = ((pl.col("right") * pl.col("weight")).sum() / pl.sum("weight")).fill_nan(0)
    right = pl.col("right").filter(pl.col("mark").is_not_null()).sum().alias("marks")
    (live, live_right), (candidate, candidate_right) = (
        each.select(share, right).row(0) for each in (old, new)
    )
    return Score(
        marks=marks, live=live, candidate=candidate, live_right=live_right, candidate_right=candidate_right
    )
