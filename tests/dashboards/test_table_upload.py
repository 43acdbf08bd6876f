import gzip
import json
from io import BytesIO
from threading import Event

import polars as pl
import pytest
from flask import Flask

from dashboards.explore.welcome import routes
from dashboards.shell.welcome import receive_slowly
from vastream.tasks.table_upload import upload_table
from vastream.tasks.tables import current_table, table_names

CSV = b"city,n\nCork,1\nOslo,2\n"


def post(body, **options):
    """The last line of the answer."""
    (server := Flask(__name__)).register_blueprint(routes)
    reply = server.test_client().post("/explore/upload", query_string=options, data=body)
    assert reply.status_code == 202
    return json.loads(reply.text.splitlines()[-1])


def parquet():
    pl.read_csv(CSV).write_parquet(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "body", "table"),
    [
        ("My towns.csv", CSV, "my_towns"),
        ("../2024.csv.gz", gzip.compress(CSV), "table_2024"),
        ("a.jsonl", pl.read_csv(CSV).write_ndjson().encode(), "a"),
        ("a.parquet", parquet(), "a"),
    ],
    ids=["csv", "gzip", "jsonl", "parquet"],
)
def test_an_upload_leads_to_a_table_named_after_its_file(name, body, table):
    assert post(body, name=name) == {"change": f"table={table}&phase=", "notes": []}
    found = current_table(table)
    assert (found.rows, found.manifest.columns) == (2, {"city": "text", "n": "integer"})


def test_a_name_that_is_taken_gets_a_number():
    for body in (CSV, CSV + b"Rome,3\n"):
        post(body, name="a.csv", table="Towns")
    assert {name: current_table(name).rows for name in table_names()} == {"towns": 2, "towns_2": 3}


def test_what_is_wrong_is_said_in_the_words_of_the_form_and_takes_no_name():
    body = b"day,zip,n\n03/04/2024,10115,1\n"
    said = post(body, name="a.csv")["error"]
    assert said.startswith("a.csv, line 2")
    assert said.endswith('Set “03/04 is”. Or set “Keep as written” to "day".')
    assert "a.csv" in post(b"", name="a.csv")["error"]
    assert "cannot name a table" in post(body, name="a.csv", table="../a")["error"]
    post(body, name="a.csv", order="day-first", text="zip", partition_by="zip, day")
    manifest = current_table("a").manifest
    assert manifest.columns == {"day": "date", "zip": "text", "n": "integer"}
    assert manifest.partition_by == ("zip", "day")


def test_what_was_set_aside_or_kept_as_text_is_told():
    rejected, kept = post(CSV + b"Rome,3\nBonn,many\nBern,4,5,6\n", name="a.csv")["notes"]
    assert rejected.startswith("1 of 5 rows were set aside. The first is line 6")
    assert kept.startswith('"n" is kept as text, since a.csv, line 5')


def test_progress_rises_to_the_end():
    upload_table("a.csv", BytesIO(CSV), {}, (told := []).append)
    assert 0 < told[0] < told[-1] == 1


def test_progress_is_sent_meanwhile_and_leaving_ends_the_import():
    def work(progress, _):
        try:
            while not Event().wait(0.01):
                progress(0.5)
        finally:
            ended.set()

    ended, reply = Event(), receive_slowly(work)
    assert {"done": 0.5} in map(json.loads, reply.response)
    reply.close()
    assert ended.is_set()
