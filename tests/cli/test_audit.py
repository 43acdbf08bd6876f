from pathlib import Path

import pytest

from tests.cli.tree import COMMANDS
from vastream.tasks.team.audit import trail

LOOKING = {
    *("events read", "events simulate", "events settings", "events why", "events compare"),
    *("rivers read", "rivers simulate", "rivers settings", "rivers export", "rivers faults"),
    *("streams metrics", "streams rejected", "streams versions", "streams decisions", "streams results"),
    *("workflow status", "workflow log", "workflow report", "alert preview", "alert episodes"),
    # As the worker's, the looks of `alert check` are nobody's decision.
    *("table info", "sql", "audit", "doctor", "lab status", "alert check"),
    *(name for name in COMMANDS if name.endswith(" list")),
}
# A record would make a new home count as used, and `restore` needs an unused one.
SETTING_UP = {"init", "demo", "serve", "worker", "lab up", "lab airflow", "lab down", "lab prepare"}


def test_every_command_that_changes_data_is_audited():
    unaudited = {name for name, each in COMMANDS.items() if not hasattr(each.callback, "audited")}
    assert unaudited == LOOKING | SETTING_UP


@pytest.mark.slow
def test_trail_has_each_change_with_its_subject_and_nothing_else(run):
    Path("posts.csv").write_text("time,text\n2024-03-04T12:00Z,flood\n2024-03-04T13:00Z,flood\n")
    Path("weir.csv").write_text("time,ph\n2024-05-01T00:00Z,7\n2024-05-01T01:00Z,7.1\n")
    lines = {
        "events detect posts.csv": None,
        "events detect posts.csv --save": "save posts: posts",
        "events mark posts missed flood": "mark an event: posts missed flood",
        "events marks posts": None,
        "events marks posts --undo 1": "undo a mark: posts 1",
        "streams replay posts --set burst.min_ratio=6": "try other settings: posts burst.min_ratio=6",
        "streams promote posts 2": "promote a version: posts 2",
        "streams rollback posts": "roll back: posts",
        "rivers check weir.csv": None,
        "rivers check weir.csv --save": "save readings: weir",
        "rivers label weir flood weir --start 2024-05-01 --end 2024-05-02": "label stations: weir flood weir",
        "rivers labels weir --undo 1": "undo a label: weir 1",
        "table import weir.csv --name t": "import a table: t",
        "resume": None,
        "backup all.zip": f"back up: {Path('all.zip').absolute()}",
        "streams delete weir --yes": "delete a stream: weir",
    }
    for line in lines:
        assert (ran := run(line)).code == 0, ran.err
    assert run("streams delete weir --yes").code == 2
    recorded = [f"{action}: {subject}" for action, subject in trail().reverse()["action", "subject"].rows()]
    assert recorded == [each for each in lines.values() if each]
