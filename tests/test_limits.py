"""docs/limits.md gives the code's numbers, row by row."""

import re
from pathlib import Path

from dashboards.explore import address
from services import guard
from services.api import paging, updates
from vastream.cli.work.simulated_gauges import MAX_HOURS
from vastream.events import tokens
from vastream.sources import calling, camera, messages
from vastream.sources.feeds import bluesky, features, folder, mqtt, nws, polled, posted, syndication
from vastream.sources.files import (
    block,
    decoding,
    delimited,
    faults,
    header,
    json_block,
    json_sample,
    json_text,
    opening,
    parquet,
    table,
    workbook,
)
from vastream.sources.readings import room, waterml
from vastream.sources.simulator.gauges.simulator import MAX_STATIONS
from vastream.sources.simulator.posts import MAX_RATE
from vastream.sql import expressions, limits, views
from vastream.sql.continuous import flow, linking
from vastream.sql.online import run
from vastream.stores.kafka.clients import MAX_MESSAGE_BYTES
from vastream.stores.protocols import KEPT_REJECTED
from vastream.tables import duck
from vastream.tasks import cameras, labels, uploads
from vastream.tasks.alerts import channels, episodes, frames, looks, outbox, rule, rules
from vastream.tasks.backups import restoring
from vastream.tasks.feeds import listing, receiving
from vastream.tasks.runners import queue
from vastream.tasks.sql import held, jobs, library
from vastream.tasks.standing.queries import MOST_QUERIES
from vastream.tasks.system import mending
from vastream.tasks.team import audit, notes, passes, tries, users
from vastream.tasks.team import views as saved
from vastream.tasks.workflows import forms, inspecting


def mb(size):
    return size / 1e6 if size % 2**20 else size >> 20


def a_minute(limit):
    return limit[0], round(limit[1] * 60)


IN_THE_CODE = [
    ("a line, row or JSON record", mb(decoding.MAX_RECORD_BYTES)),
    ("columns", block.MAX_COLUMNS),
    ("a column's name", block.MAX_NAME_CHARACTERS),
    ("the header", header.MAX_PREAMBLE_ROWS, delimited.MAX_HEAD_BYTES >> 10),
    ("nesting in JSON", json_block.MAX_NESTING, json_sample.MAX_COLUMN_DEPTH),
    ("lists and objects", json_text.MAX_LISTS_AND_OBJECTS),
    ("objects of a JSON array", json_text.MAX_UNCLOSED),
    ("records by columns", table.MAX_BLOCK_CELLS),
    ("what gzip", opening.MAX_UNPACKING, mb(opening.FREELY_UNPACKED)),
    ("text in a block of Parquet", mb(parquet.MAX_BLOCK_TEXT_BYTES), parquet.BLOCK_ROWS),
    ("reading a workbook", mb(workbook.MAX_MEMORY_BYTES)),
    ("a WaterML file", waterml.MAX_ANSWERS, mb(waterml.MAX_BYTES), waterml.MEMORY_A_BYTE),
    ("the readings of one command", room.MAX_SHARE * 100),
    ("an upload", mb(uploads.MAX_UPLOAD_BYTES)),
    ("the manifest", mb(restoring.MAX_MANIFEST_BYTES)),
    ("a message on a", MAX_MESSAGE_BYTES),
    ("an id, station", messages.MAX_KEY_CHARACTERS),
    ("a post's text", tokens.MAX_POST_LENGTH),
    ("records that were set aside", KEPT_REJECTED, faults.MAX_RAW_CHARACTERS, messages.MAX_RAW_CHARACTERS),
    ("a mended record", mending.MAX_CHARACTERS),
    ("simulated posts", MAX_RATE),
    ("simulated gauges", MAX_STATIONS, MAX_HOURS),
    ("[feeds]", listing.MAX_FEEDS),
    (
        "a reply",
        calling.SILENCE_SECONDS,
        calling.REPLY_SECONDS,
        mb(calling.MAX_REPLY_BYTES),
        calling.MAX_REDIRECTS,
    ),
    ("a reply to `rss`", mb(syndication.MAX_BYTES), syndication.MAX_CHARACTERS),
    ("a poll", polled.MAX_PAGES, polled.MAX_RECORDS),
    ("a request to `usgs`", features.MAX_PAGES),
    ("weather stations", nws.MAX_STATIONS),
    ("a message", mb(bluesky.MAX_MESSAGE_BYTES), mb(mqtt.MAX_MESSAGE_BYTES)),
    ("a folder", folder.MAX_FILES, mb(folder.MAX_FILE_BYTES)),
    ("[cameras]", cameras.MAX_CAMERAS),
    ("a frame", mb(camera.MAX_FRAME_BYTES), camera.FRAME_SECONDS, frames.KEPT_FRAMES),
    ("a query by command", limits.MAX_QUERY),
    ("brackets and CASE", limits.MAX_NESTING),
    ("terms of a query", limits.MAX_TERMS),
    ("a query on", library.MAX_TEXT),
    ("runs on the page", jobs.MAX_RUNNING, jobs.MAX_SECONDS, jobs.MAX_ROWS),
    ("saved queries", library.MAX_SAVED, library.MAX_NAME, library.MAX_HISTORY),
    ("an [online]", run.MOST_STEPS, run.MOST_ROWS),
    ("a [continuous]", linking.MOST_INPUTS, flow.MOST_WORKERS, flow.STATE_MB),
    ("standing queries", MOST_QUERIES),
    ("a view in", views.MAX_STEPS, views.MAX_COMPUTED, address.MAX_CHARTS, address.MAX_SHOWN, views.MAX_TEXT),
    ("an expression", expressions.MAX_LENGTH, expressions.MAX_GROWTH, duck.MAX_SECONDS),
    ("any request", mb(guard.MAX_REQUEST_BYTES)),
    ("a page of a list", paging.MAX_ROWS),
    ("`POST /sql`", held.MAX_SECONDS, held.MAX_ROWS, mb(held.MAX_BYTES)),
    ("queries at once", held.MAX_RUNNING),
    ("answers that are kept", held.KEPT_SECONDS, mb(held.KEPT_BYTES), held.KEPT_ANSWERS),
    ("a request to an `http`", mb(posted.MAX_BYTES), posted.MAX_RECORDS),
    ("the rate", receiving.REQUESTS_A_SECOND, posted.Posted().rate, receiving.BURST_SECONDS),
    ("listeners", updates.MAX_LISTENERS, updates.MAX_SECONDS),
    ("wrong passwords for one name from", *a_minute(tries.OF_BOTH)),
    ("wrong passwords from", *a_minute(tries.OF_AN_ADDRESS)),
    ("wrong passwords for", *a_minute(tries.OF_A_NAME)),
    ("a password", users.MIN_PASSWORD, users.MAX_PASSWORD),
    ("sessions", passes.SESSION_LASTS.days, passes.KEPT_SESSIONS),
    ("tokens", passes.MAX_TOKENS, passes.MAX_LABEL),
    ("the audit trail", audit.KEPT),
    ("[notes]", notes.MAX_NOTES, notes.MAX_CHARACTERS),
    ("saved views", saved.MAX_VIEWS, saved.MAX_NAME, saved.KEPT_ROOMS),
    ("a label's author", labels.MAX_AUTHOR_CHARACTERS),
    ("[alerts]", rules.MAX_RULES, outbox.MAX_CHANNELS, channels.MAX_RECIPIENTS),
    ("the answer that a rule", looks.MAX_ROWS),
    ("a calm", rule.LONGEST.days),
    ("ended episodes", episodes.KEPT_ENDED),
    ("[workflow]", queue.MAX_BUSY, queue.KEPT_RUNS),
    ("a parameter", forms.MAX_CHARACTERS),
    ("a sweep", forms.MAX_CANDIDATES),
    ("an inspection", inspecting.MAX_WINDOWS),
]


def test_the_page_of_limits_has_the_numbers_of_the_code():
    root = Path(__file__).parents[1]
    # Importing the operators would start Airflow's configuration.
    operators = (root / "vastream/airflow/operators.py").read_text(encoding="utf-8")
    output = ("a command's output", int(re.search(r"MAX_OUTPUT_CHARACTERS = (\S+)", operators)[1]))
    page = (root / "docs/limits.md").read_text(encoding="utf-8").partition("\n## Memory")[0]
    rows = re.findall(r"(?m)^\| (?!what \|)(.*?) \| (.*?) \|", page)
    for (what, limit), (beginning, *numbers) in zip(rows, [*IN_THE_CODE, output], strict=True):
        assert what.startswith(beginning)
        assert [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", limit)] == numbers, what
