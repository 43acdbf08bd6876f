import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# What bash does at a Tab, with the function that vastream gave it.
TABS = """
eval "$(vastream --show-completion)"
read -ra said < <(complete -p vastream)
for line; do
    read -ra COMP_WORDS <<<"$line"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    COMP_WORDS[-1]=${COMP_WORDS[-1]%_}
    "${said[-2]}" vastream
    echo "${COMPREPLY[*]}"
done
"""
OFFERED = {
    "vastream ev_": "events",
    "vastream workflow t_": "",
    "vastream events detect --wi_": "--window",
    "vastream events detect --format j_": "jsonl",
    "vastream streams promote _": "basin news",
    "vastream workflow run events_refine --stream n_": "news",
    "vastream table info _": "logs",
    "vastream query drop _": "sums",
    # Bash then offers the files.
    "vastream events detect l_": "",
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4.4 or later")
def test_bash_completes_commands_flags_choices_and_stored_names(run):
    Path("logs.csv").write_text("a\n1\n")
    for line in ("streams create news", "streams create basin", "table import logs.csv --name logs"):
        assert run(line).code == 0
    assert run("query add sums", "SELECT sum(a) FROM logs").code == 0
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [shutil.which("bash"), "--norc", "-c", TABS, "bash", *OFFERED]
    ran = subprocess.run(
        command, env=os.environ | {"PATH": path}, capture_output=True, text=True, timeout=300
    )
    assert (dict(zip(OFFERED, ran.stdout.splitlines(), strict=True)), ran.stderr) == (OFFERED, "")
