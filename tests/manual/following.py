"""Follows a page of the manual as a reader would: block by block, in one shell.

A `sh` block is typed. A `text` block after it is what must then be seen, line by line, where `…` stands for
anything. A block whose fence names a file, as in ```python dags/mine.py, is saved under that name.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
TUTORIALS = ("docs/own-posts.md", "docs/own-gauges.md", "docs/own-workflows.md")
PAGES = ("README.md", *TUTORIALS)

# The only lines that are passed over, and why. They are still parsed.
NOT_RUN = {
    r"make ": "it installs, or runs these very tests",
    r"\. \.venv/bin/activate": "the tests' own Python stands in",
    r"vastream serve": "it never ends, and wants a fixed port; tests/browser starts it",
    r"vastream watch ": "it reads a public service; tests/feeds has local ones",
    r"vastream lab down": "other tests still need the lab",
}
_FENCED = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_NEXT = "=== the next block ==="


class Block(NamedTuple):
    language: str
    file: str
    text: str


def blocks(page, start="", end=None):
    """Those from one heading to another."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return [Block(*each) for each in _FENCED.findall(text[text.index(start) : end and text.index(end)])]


def is_run(line):
    return not any(re.match(each, line) for each in NOT_RUN)


def follow(steps, folder, typed=""):
    """Gives all that was seen. `typed` answers any question."""
    script = "".join(f"{_as_shell(each)}echo '{_NEXT}'\n" for each in steps)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        input=typed,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    seen = shell.stdout.split(f"{_NEXT}\n")
    assert shell.returncode == 0, f"{steps[len(seen) - 1].text}gave:\n{seen[-1]}"
    # The exit code of a command before a pipe is lost.
    assert not re.search("^(Error|Traceback|Usage)", shell.stdout, re.MULTILINE), shell.stdout
    for step, before in zip(steps[1:], seen, strict=False):
        if step.language == "text":
            assert shows(before, step.text), f"the manual has:\n{step.text}but this was seen:\n{before}"
    return shell.stdout


def shows(seen, promised):
    """Whether each promised line is seen whole and in order, however it is spaced."""
    lines = (" ".join(each.split()) for each in seen.splitlines())
    patterns = (
        ".*".join(re.escape(" ".join(part.split())) for part in each.split("…"))
        for each in promised.splitlines()
        if each.strip("… ")
    )
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


def _as_shell(block):
    if block.file:
        return f"cat > {block.file} <<'END OF FILE'\n{block.text}END OF FILE\n"
    return "".join(filter(is_run, block.text.splitlines(keepends=True))) * (block.language == "sh")
