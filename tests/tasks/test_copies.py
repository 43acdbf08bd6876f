"""Tables of streams, against what the stream's own stores say."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from random import Random
from threading import Barrier

import polars as pl
import pytest

from tests import news
from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import work
from vastream.core.deployment import Retention
from vastream.core.errors import InputError
from vastream.core.records import READINGS, Batch
from vastream.engines.ageing import age
from vastream.engines.stream import Decision, Live
from vastream.engines.versions import point
from vastream.sources.tables.cells import TableFormat
from vastream.tables import writing
from vastream.tasks import history, runs
from vastream.tasks.copies import columns, keeping, names, records
from vastream.tasks.importing import import_records
from vastream.tasks.ingest import append
from vastream.tasks.refine import discard, replay
from vastream.tasks.runners.runs import Run, TaskRun
from vastream.tasks.streams import delete_stream, open_stream
from vastream.tasks.tables import ask, catalog, current_table, describe_table, drop_table, import_table


def feed(stream, seconds, word=None):
    append(stream, [batch(seconds, word)])
    work(stream)


def copied(name, only="*"):
    with ask(f'SELECT {only} FROM "{name}"', {}) as answer:
        return pl.concat(map(pl.DataFrame, answer.batches)).sort(pl.all())


def archived(stream):
    return pl.concat(history.records(stream)).select(stream.pipeline.schema.names()).sort(pl.all())


def found(stream, table, version=None):
    return history.results(stream, version or stream.live(), table).sort(pl.all())


@pytest.fixture
def written(monkeypatch):
    """The rows of each segment that is written."""
    sizes, write = [], writing.write_segment

    def counting(*given):
        id, chunks = write(*given)
        sizes.append(sum(chunks))
        return id, chunks

    monkeypatch.setattr(writing, "write_segment", counting)
    monkeypatch.setattr(records, "TAIL_ROWS", 20)
    return sizes


def test_the_catalog_names_every_table_and_copies_none(stream, written):
    feed(stream, range(100))
    assert catalog() == {
        "Your tables": [],
        "toy": ["toy.records", "toy.words", "toy.summary"],
        "vastream": ["workflows.tasks"],
    }
    assert written == []


def test_a_stream_with_no_records_has_empty_tables(stream):
    assert [current_table(name).rows for name in ("toy.records", "toy.words")] == [0, 0]
    feed(stream, range(100))
    assert copied("toy.records").equals(archived(stream))
    assert copied("toy.words").equals(found(stream, "words"))


def test_only_new_rows_are_written_and_an_unchanged_stream_writes_nothing(stream, written):
    feed(stream, range(620))
    before = current_table("toy.records"), current_table("toy.summary")
    written.clear()
    assert [current_table(name).manifest for name in ("toy.records", "toy.summary")] == [
        each.manifest for each in before
    ]
    feed(stream, range(620, 740))
    assert copied("toy.records").equals(archived(stream))
    assert copied("TOY.Summary").equals(found(stream, "summary"))
    assert sum(written) == 120 + 2


def test_a_record_that_is_a_little_late_costs_little(form, stream, written):
    feed(stream, range(0, 4_000, 2))
    current_table("toy.records")
    written.clear()
    feed(stream, [3_991, 4_000])
    assert copied("toy.records").equals(archived(stream))
    assert sum(written) < 40


def test_late_repeated_and_misdated_records_are_each_there_once(stream, written):
    random = Random(1)
    for now in range(100, 1_000, 30):
        odd = random.choice([[], [], [now - 1], [now - 0.5], [random.random() * now], [now + 10**9], [-now]])
        feed(stream, [*odd, *range(now, now + 30)])
        assert copied("toy.records").equals(archived(stream))
    assert len(current_table("toy.records").segments) < 16


def test_a_late_record_hidden_by_one_that_comes_during_the_copy_is_found_next_time(stream, monkeypatch):
    feed(stream, range(100))
    current_table("toy.records")
    feed(stream, [50.5])
    sound = records._sound
    with monkeypatch.context() as patch:
        patch.setattr(records, "_sound", lambda *given: feed(stream, [100]) or sound(*given))
        assert current_table("toy.records").rows == 101
    assert copied("toy.records").equals(archived(stream))


def test_a_revised_reading_takes_the_place_of_the_first():
    def send(value):
        row = {"station": "a", "time": START, "attribute": "ph", "source_column": "pH", "value": value}
        append(stream, [Batch(pl.DataFrame([row], READINGS))])
        work(stream)

    stream = open_stream("river", "rivers", create=True)
    for value in (7.0, 8.0):
        send(value)
        assert copied("river.records", "value").rows() == [(value,)]


def test_expired_rows_leave_and_the_copy_goes_on_growing_by_its_new_rows(stream, written):
    feed(stream, range(620))
    assert (current_table("toy.records").rows, current_table("toy.summary").rows) == (620, 10)
    age(stream, Retention(archive="5m"))
    assert (current_table("toy.records").rows, current_table("toy.summary").rows) == (320, 5)
    written.clear()
    feed(stream, range(620, 630))
    assert copied("toy.records").equals(archived(stream))
    assert written == [10]


def test_results_follow_the_live_version_unless_the_name_has_one(form, stream):
    feed(stream, range(200))
    old, version = copied("toy.summary"), replay(stream, {"weight": 3})
    assert copied("toy.summary").equals(old)
    assert copied("toy@2.summary").equals(found(stream, "summary", version))
    point(stream, Live(version=version), Decision(kind="promotion", who="Ada", why=""))
    assert copied("toy.summary")["total"].to_list() == [180, 360, 540]
    assert copied("toy@1.summary").equals(old)


def test_a_discarded_version_has_no_tables(stream):
    feed(stream, range(200))
    current_table(name := f"toy@{replay(stream, {'weight': 3})}.summary")
    discard(stream, 2)
    with pytest.raises(InputError, match="discarded"):
        current_table(name)


def test_an_import_of_earlier_records_gives_new_results(stream):
    import_records(stream, [batch(range(0, 200, 2))])
    old = copied("toy.summary")
    import_records(stream, [batch(range(1, 200, 2))])
    assert copied("toy.summary").equals(found(stream, "summary"))
    assert copied("toy.summary")["records"].sum() == 2 * old["records"].sum()


@pytest.mark.parametrize("name", ["toy.records", "toy.words"])
def test_a_crash_before_the_commit_loses_and_doubles_nothing(stream, monkeypatch, name):
    def crash(*_):
        raise KeyboardInterrupt

    feed(stream, range(100))
    current_table(name)
    feed(stream, range(100, 200))
    with monkeypatch.context() as patch:
        patch.setattr(writing, "commit", crash)
        with pytest.raises(KeyboardInterrupt):
            current_table(name)
    assert copied(name).equals(archived(stream) if name == "toy.records" else found(stream, "words"))


def test_several_at_once_copy_the_rows_once(stream, written):
    def opened(_):
        together.wait()
        return current_table("toy.records").rows

    feed(stream, range(300))
    together = Barrier(4)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(opened, range(4))) == [300] * 4
    assert sum(written) == 300


def test_a_replaced_segment_stays_a_while_for_its_readers(stream, monkeypatch):
    feed(stream, range(100))
    table = current_table("toy.records")
    old = table.folder / table.segments[0].id
    feed(stream, [50.5])
    assert old.name not in current_table("toy.records").manifest.segments
    assert old.exists()
    monkeypatch.setattr(keeping, "GRACE_SECONDS", 1e-9)
    feed(stream, [100])
    current_table("toy.records")
    assert not old.exists()


def test_a_deleted_stream_takes_its_copies_and_another_of_its_name_gets_its_own(stream, tmp_path):
    feed(stream, range(100), "old")
    folder = current_table("toy.records").folder
    shutil.copytree(folder, tmp_path / "left")
    delete_stream("toy")
    assert not folder.exists()
    with pytest.raises(InputError, match="no table"):
        current_table("toy.records")
    feed(open_stream("toy", "toy", create=True), range(100), "new")
    # As when a stream of the lab is deleted from another machine.
    shutil.copytree(tmp_path / "left", folder)
    assert copied("toy.records", "DISTINCT word").rows() == [("new",)]


def test_a_damaged_copy_is_made_again(stream):
    feed(stream, range(100))
    (current_table("toy.records").folder / "table.json").write_text("{")
    assert copied("toy.records").equals(archived(stream))


def test_copying_tells_its_progress(stream):
    feed(stream, range(620))
    for name in ("toy.records", "toy.words"):
        current_table(name, (told := []).append)
        assert told == sorted(told)
        assert told[-1] == 1


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("toy.record", "Did you mean toy.records"),
        ("words", "Did you mean toy.words"),
        ("toy@7.words", "no version 7"),
        ("toy.event.x", "no table"),
        ("../toy.records", "no table"),
        ("", "no table"),
    ],
)
def test_an_unknown_name_is_refused_with_advice(stream, name, said):
    feed(stream, range(10))
    with pytest.raises(InputError, match=said):
        current_table(name)


def test_a_copy_can_be_described_but_not_dropped(stream):
    assert describe_table("toy.records")["type"].to_list() == ["text", "time", "text", "text"]
    with pytest.raises(InputError, match="is a copy"):
        drop_table("toy.records")


def test_a_query_of_an_imported_table_looks_at_no_stream(tmp_path, monkeypatch):
    (file := tmp_path / "t.csv").write_text("user.name\nAda\n")
    import_table("t", [file], TableFormat(), warn=print)
    monkeypatch.setattr(names, "find", pytest.fail)
    assert copied("t", '"user.name"').rows() == [("Ada",)]


def test_other_types_become_the_stores_own(tmp_path):
    frame = pl.DataFrame(
        {
            "list": [["a", 'b"'], None],
            "struct": [{"x": 1}, None],
            "single": pl.Series([0.1, None], dtype=pl.Float32),
            "wait": [timedelta(milliseconds=1_500), None],
            "hash": pl.Series([2**64 - 1, None], dtype=pl.UInt64),
        }
    )
    kinds = columns.kinds({**frame.schema, "gained": pl.Int8()})
    table = columns.grown(writing.empty(tmp_path, kinds), [frame])
    with ask("SELECT * FROM t ORDER BY 1", {"t": table}) as answer:
        rows = pl.DataFrame(next(answer.batches)).rows()
    assert rows == [('["a","b\\""]', '{"x":1}', 0.1, 1.5, str(2**64 - 1), None), (None,) * 6]


def test_an_event_has_the_posts_of_all_its_windows(news_home):
    members = history.results(open_stream("news"), 1, "members")
    longest = members["event_id"].mode().min()
    ids = sorted(id for each in members.filter(event_id=longest)["post_ids"] for id in each)
    assert copied(f"news.event.{longest}", "id")["id"].to_list() == ids


def test_only_the_newest_tables_of_posts_are_kept(news_home, monkeypatch):
    monkeypatch.setattr(names, "KEPT_PASSING", 2)
    words = (["zeppelin"], ["zeppelin", "moored"], ["zeppe"])
    tables = [current_table(f"news.{names.posts_holding(each, news.LAST)}") for each in words]
    assert [(each.rows, each.folder.exists()) for each in tables] == [(12, False), (12, True), (0, True)]


def test_each_started_task_is_a_row_that_follows_its_run(monkeypatch):
    def run(ended):
        first = TaskRun(task="read", title="Read", state="done" if ended else "running", started=START)
        tasks = first.but(ended=ended), TaskRun(task="report", title="Report")
        return Run(id="toy_inspect/1", params={"stream": "toy"}, created=START, tasks=tasks)

    assert current_table("workflows.tasks").rows == 0
    wanted = "run, workflow, stream, task, state, started, ended, seconds"
    for state, ended, seconds in (("running", None, None), ("done", START + timedelta(seconds=2), 2)):
        # As from Airflow, whose list of runs has no tasks.
        monkeypatch.setattr(runs, "runs", lambda limit, ended=ended: [run(ended).but(tasks=())])
        monkeypatch.setattr(runs, "run", lambda id, ended=ended: run(ended))
        row = "toy_inspect/1", "toy_inspect", "toy", "read", state, START, ended, seconds
        assert copied("workflows.tasks", wanted).rows() == [row]
