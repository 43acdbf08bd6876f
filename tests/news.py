"""A small stored stream of simulated posts for the tests of pages, with some hostile posts among them."""

from datetime import timedelta
from string import ascii_lowercase

import polars as pl

from vastream.core.records import POSTS, REJECTED, Batch
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks.importing import import_records
from vastream.tasks.streams import open_stream

WINDOW = timedelta(minutes=10)
WINDOWS = 10
LAST = START + WINDOW * (WINDOWS - 1)
HOSTILE = "=SUM(A1) <script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"


def _own_words(n):
    """So that the posts are varied enough not to be taken for spam."""
    return " ".join(f"zz{ascii_lowercase[n]}{letter}" for letter in ascii_lowercase[:12])


def posts():
    batches = PostSimulator(rate=80, beat=WINDOW).batches(START, START + WINDOW * WINDOWS)
    hostile = [
        {
            "id": f"hostile-{n}",
            "time": LAST + timedelta(seconds=n),
            "text": f"{HOSTILE} zeppelin moored {_own_words(n)}",
            "author": f"<b>author {n}</b>",
            "source": "hostile",
        }
        for n in range(12)
    ]
    return pl.concat([*(batch.posts for batch in batches), pl.DataFrame(hostile, POSTS)])


def store(name="news"):
    stream = open_stream(name, "events", create=True, simulated=True, changes={"window": "10m"})
    rejected = pl.DataFrame([("posts.csv", 7, "its time is unreadable", HOSTILE)], REJECTED, orient="row")
    import_records(stream, [Batch(posts(), rejected)])
    return stream
