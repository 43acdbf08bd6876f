"""The kept homes, for the tests that open them and those that break them."""

import tarfile

from tests.releases.answers import RELEASES, STREAMS
from tests.releases.write import FIRST, records
from tests.toy.streams import work
from vastream.tasks.history import results, windows
from vastream.tasks.ingest import append, waiting
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream


def unpack(home, release=None):
    with tarfile.open((release or RELEASES[-1]) / "home.tar.xz") as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python 3.11.2 has none
        packed.extractall(home)
    return home


def assert_streaming_goes_on(first=FIRST):
    """What waited is taken in once, the next windows close, and those before stay as they were."""
    for name in STREAMS:
        stream = open_stream(name)
        version, before = stream.live(), stream.cursor().records
        tables = [*stream.pipeline.results, *stream.pipeline.series]
        old, end = {it: results(stream, version, it) for it in tables}, windows(stream, version)[-1].end
        append(stream, [records(name, first), records(name, first + 1)])
        coming = sum(each.records.height for each in waiting(stream))
        work(stream)
        found = status(stream)
        assert (found.records, found.late, found.error, found.version) == (before + coming, 0, None, version)
        assert len(windows(stream, version)) == first + 1
        assert all(results(stream, version, it, end=end).equals(old[it]) for it in tables)
        assert results(stream, version, "summary" if name == "posts" else "statuses", start=end).height
