"""The examples of docs/own-workflows.md, as they are written there."""

import re
import subprocess
import sys
from pathlib import Path

_TEXT = (Path(__file__).parents[2] / "docs/own-workflows.md").read_text(encoding="utf-8")
PIPELINE, SAMPLE, DAG = re.findall(r"```python\n(.*?)```", _TEXT, re.DOTALL)
COMMANDS = re.findall(r"^vastream (?:workflow|streams) [^#\n]*", _TEXT, re.MULTILINE)


def add_traffic(workspace):
    (workspace / "pipelines/traffic.py").write_text(PIPELINE)
    subprocess.run([sys.executable, "-c", SAMPLE], cwd=workspace, check=True)
