"""A home in which every page has something to show, and something that fails. All of it is simulated."""

import shutil

from tests.alerts.staging import add_channel, add_rule, look
from tests.feeds.following import added
from tests.workflows import manual
from vastream.sql.continuous.flow import Options
from vastream.stores.protocols import DAWN
from vastream.tasks import runs
from vastream.tasks.importing import import_records
from vastream.tasks.standing import queries
from vastream.tasks.streams import open_stream

QUERY = 'SELECT place, max(posts) AS posts FROM "news.events" GROUP BY place'


def furnish(home, workspace, templates, gone):
    """`home` and `workspace` are those of this process. Nothing answers at the address `gone`."""
    (workspace / "pipelines").mkdir(parents=True, exist_ok=True)
    for each in templates:
        shutil.copytree(each, home, dirs_exist_ok=True)
    manual.add_traffic(workspace)
    traffic = open_stream("traffic", "traffic", create=True, simulated=True)
    import_records(traffic, traffic.pipeline.source(DAWN))
    added("rss", gone, name="paper")
    add_channel(gone)
    add_rule(source="basin", statuses="flood", channels="desk")
    look()
    queries.add("places", QUERY, Options(2))
    runs.launch("events_refine", {"stream": "news", "event.min_posts": 20}, "ana")
