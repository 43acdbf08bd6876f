import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.toy.pipelines.toy import batch
from tests.toy.streams import until
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.ingest import append

SCRIPT = """
import logging, threading, warnings
from vastream.cli.terminal import tell
from vastream.core.logs import start_logging
start_logging(), start_logging()
log = logging.getLogger("vastream.test")
log.info("changed", extra={"who": "ada", "level": "forged"})
logging.getLogger("library").info("chatter")
log.warning("a \\x1b[2Jfeed\\nsaid", extra={"feed": object})
tell("Error: told")
"""
CRASHES = """
warnings.warn("careful")
(thread := threading.Thread(target=lambda: 1 / 0, name="reader")).start(), thread.join(60)
{}["key"]
"""


def said(script, format):
    variables = os.environ | {"VASTREAM_LOGS_FORMAT": format}
    ended = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, timeout=120)
    return ended.stderr.decode().splitlines()


def test_text_has_only_troubles_each_on_a_harmless_line():
    assert said(SCRIPT, "text") == ["a  [2Jfeed said", "Error: told"]


def test_every_line_is_json_even_a_crash():
    changed, feed, told, warned, *crashes = map(json.loads, said(SCRIPT + CRASHES, "json"))
    assert changed.pop("time").endswith("Z")
    assert changed == {"level": "info", "logger": "vastream.test", "message": "changed", "who": "ada"}
    assert (feed["message"], told["level"]) == ("a \x1b[2Jfeed\nsaid", "error")
    assert "careful" in warned["message"]
    assert [each["exception"].splitlines()[-1][:8] for each in crashes] == ["ZeroDivi", "KeyError"]


@pytest.mark.slow
def test_worker_tells_of_each_window(stream, tmp_path):
    append(stream, [batch(range(200))])
    variables = os.environ | {"VASTREAM_LOGS_FORMAT": "json"}
    log, command = Path(tmp_path, "log"), [sys.executable, "-m", "vastream", "worker"]
    with log.open("w") as file:
        process = subprocess.Popen(command, env=variables, stderr=file)
    try:
        until(lambda: log.read_text().count('"window"') == 3 and "Analysing" in log.read_text())
    finally:
        process.kill()
        process.wait(60)
    lines = [json.loads(each) for each in log.read_text().splitlines()]
    starts = [f"{each:%FT%T}Z" for each in stream.archive.windows(1, DAWN, DUSK)]
    assert [(it["stream"], it["window"]) for it in lines if "window" in it] == [("toy", it) for it in starts]
