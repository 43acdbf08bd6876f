"""A small stored stream of simulated posts for the tests of pages, with some hostile posts among them."""

from datetime import timedelta

import polars as pl

from vastream.core.records import POSTS, REJECTED, Batch
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks.ingest import import_records
from vastream.tasks.streams import open_stream

WINDOW = timedelta(minutes=10)
WINDOWS = 10
LAST = START + WINDOW * (WINDOWS - 1)
HOSTILE = "=SUM(A1) <script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
_ASIDES = "blue green amber violet crimson ochre teal olive coral ivory mauve sepia".split()


def posts():
    batches = PostSimulator(rate=80, beat=WINDOW).batches(START, START + WINDOW * WINDOWS)
    hostile = [
        {
            "id": f"hostile-{n}",
            "time": LAST + timedelta(seconds=n),
            "text": f"{HOSTILE} zeppelin moored "
            + " ".join(f"{aside}{'abcdefghijkl'[n]}x" for aside in _ASIDES),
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
