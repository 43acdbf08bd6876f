"""All that a kept home says when it is asked, as JSON values. It must never depend on today's date."""

import json
from hashlib import sha256
from pathlib import Path

import polars as pl

import vastream
from vastream.tasks import history, refine, runs
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.episodes import episodes
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.feeds.listing import FEEDS, progress_of
from vastream.tasks.ingest import waiting
from vastream.tasks.labels import labels
from vastream.tasks.sql.library import library
from vastream.tasks.status import rejected
from vastream.tasks.streams import open_stream
from vastream.tasks.team import audit, passes, users
from vastream.tasks.team.notes import notes_of
from vastream.tasks.team.views import VIEWS

RELEASES = sorted(each.parent for each in Path(__file__).parent.glob("*/answers.json"))
STREAMS = ("posts", "gauges")
PASSWORD = "a kept password"
QUERIES = {
    "table": "SELECT town, sum(people) AS people FROM towns GROUP BY town ORDER BY town",
    "copy": 'SELECT count(*) AS posts FROM "posts.records"',
    "standing": 'SELECT * FROM "query.busiest" ORDER BY ALL',
}


def recorded(release):
    return json.loads((release / "answers.json").read_text(encoding="utf-8"))


def assert_agrees(found, kept, path="the answers"):
    """A later release may say more, such as a new column, but nothing else."""
    if isinstance(kept, dict):
        for key in kept:
            assert_agrees(found[key], kept[key], f"{path}/{key}")
    else:
        assert found == kept, path


def of_home():
    return plain(
        {
            "streams": {name: of_stream(name) for name in STREAMS},
            "sql": {name: vastream.sql(query).exact().rows() for name, query in QUERIES.items()},
            "saved": {name: each.text for name, each in library().saved.items()},
            "runs": {each.id: _of_run(each.id) for each in runs.runs()},
            "feeds": {it.name: [it.kind, it.stream, progress_of(it).records] for it in FEEDS.all()},
            "rules": [each.name for each in RULES.all()],
            "channels": [[each.name, each.kind] for each in CHANNELS.all()],
            "episodes": [[each.id, each.rule] for each in episodes()],
            "users": {
                it.name: [it.role, bool(users.with_password(it.name, PASSWORD))] for it in users.USERS.all()
            },
            "tokens": [[each.id, each.user, each.label] for each in passes.tokens()],
            "notes": [[each.author, each.time, each.text] for each in notes_of(open_stream("posts"))],
            "views": {each.name: each.address for each in VIEWS.all()},
            "audit": audit.trail().tail(3)["time", "who", "action"].rows(),
        }
    )


def of_stream(name):
    stream = open_stream(name)
    cursor, columns = stream.cursor(), stream.pipeline.schema.names()
    return plain(
        {
            "counts": [cursor.records, cursor.late, cursor.rejected],
            "records": _digests(pl.concat(history.records(stream))[columns].sort(columns)),
            "waiting": _digests(pl.concat(it.records[columns] for it in waiting(stream)).sort(columns)),
            "rejected": rejected(stream).rows(),
            "versions": {str(it.number): _of_version(stream, it) for it in refine.versions(stream)},
            "decisions": [[each.kind, each.version, each.who, each.why] for each in refine.decisions(stream)],
            "labels": [[it.label, it.subjects, it.start, it.end, it.author] for it in labels(stream)],
        }
    )


def plain(values):
    return json.loads(json.dumps(values, default=str))


def _of_version(stream, version):
    number, tables = version.number, [*stream.pipeline.results, *stream.pipeline.series]
    return {
        "state": version.state,
        "window": version.settings.window,
        "windows": [each.start for each in history.windows(stream, number)],
        "results": {name: _digests(history.results(stream, number, name)) for name in tables},
        "given": {name: _digests(each) for name, each in stream.given(number).items()},
        "checkpoint": {name: _digests(each) for name, each in stream.archive.state(number).items()},
    }


def _of_run(id):
    run = runs.run(id)
    logs = "".join(runs.log(id, each.name) for each in run.tasks)
    report = runs.report(id) if "Report" in run.links else ""
    return {
        "state": run.state,
        "tasks": {each.name: [each.state, each.outcome.said] for each in run.tasks},
        "log": sha256(logs.encode()).hexdigest()[:8],
        "has a report": "</html>" in report,
    }


def _digests(frame):
    """Of each column's values as Python gives them, which no release of Polars changes."""
    texts = {each.name: json.dumps(each.to_list(), default=str) for each in frame}
    return {"(rows)": frame.height} | {
        name: sha256(it.encode()).hexdigest()[:8] for name, it in texts.items()
    }
