import pytest
from flask import Flask, g
from plotly.io.json import to_json_plotly

from dashboards.events.page import page as events
from dashboards.shell.access import ADMIN, ANALYST, VIEWER, Visitor
from dashboards.shell.pulse import screen
from dashboards.shell.scene import Scene
from dashboards.sources.feeds import feed_list
from dashboards.system.streams import feed_table
from tests.feeds.following import added, followed, reaches
from tests.feeds.serving import Answer
from tests.feeds.site import Site


@pytest.mark.slow
def test_only_an_admin_is_told_the_host_of_a_failing_feed():
    with Site() as site:
        site.fault = lambda *_: Answer(status=503)
        with followed(feed := added("rss", site.address)):
            reaches(feed, lambda progress: progress.error)
            for role in (VIEWER, ANALYST, ADMIN):
                with Flask(__name__).test_request_context():
                    g.visitor, scene = Visitor("ana", role), Scene.of({}, ())
                    drawn = (
                        screen(events, {"stream": "rss"}).notices,
                        feed_list.draw(scene),
                        feed_table.draw(scene),
                    )
                    for text in (*map(to_json_plotly, drawn), feed_table.rows(scene).write_csv()):
                        assert ("failing" in text, "127.0.0.1" in text) == (True, role == ADMIN)
