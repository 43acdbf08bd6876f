"""vastream in an environment of its own, as a stranger has it: outside the checkout, with nothing of it."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

import httpx

CHECKOUT = Path(__file__).parents[2]
PATIENCE = 800


def call(*command, code=0, **more):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **more)
    assert (ran.returncode, "Traceback" in ran.stderr) == (code, False), (
        f"{command}\n{ran.stdout}{ran.stderr}"
    )
    return ran


def git_url(folder):
    """Of a repository with what a commit of the checkout would hold now."""
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).stdout
    for name in (each for each in listed.split("\0") if (CHECKOUT / each).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "All"]):
        call("git", *words, cwd=folder)
    return f"git+{folder.as_uri()}"


@dataclass(frozen=True)
class Installed:
    venv: Path
    # Where the installer is, if not in the environment.
    tools: tuple[Path, ...] = ()

    @property
    def python(self):
        return self.venv / "bin/python"

    def variables(self):
        """No other Python environment is in reach, so nothing can stand in for what this one lacks."""
        path = [each for each in os.get_exec_path() if not Path(each, "../pyvenv.cfg").exists()]
        kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        return kept | {"PATH": os.pathsep.join(map(str, [self.venv / "bin", *path, *self.tools]))}

    def __call__(self, line, code=0, **variables):
        command = [self.venv / "bin/vastream", *shlex.split(line)]
        return call(*command, code=code, env=self.variables() | variables)

    def rows(self, line, **variables):
        return [json.loads(each) for each in self(f"{line} --format jsonl", **variables).stdout.splitlines()]

    def follow_the_cure(self, said, *more):
        command = shlex.split(re.search(r"Install the \w+ extra with: (.*)", said)[1])
        return call(*command, *more, env=self.variables())

    @contextmanager
    def demo(self):
        """A client of it, once it says that it is ready."""
        command = [self.venv / "bin/vastream", "demo", "--port", "0", "--no-browser"]
        with subprocess.Popen(command, env=self.variables(), stderr=subprocess.PIPE, text=True) as process:
            (deadline := Timer(PATIENCE, process.kill)).start()
            try:
                said = ""
                while not (ready := re.search(r"is at (http://[^/]+)", said)):
                    said += (line := process.stderr.readline())
                    assert line, said
                with httpx.Client(base_url=ready[1], timeout=PATIENCE, trust_env=False) as client:
                    yield client
            finally:
                deadline.cancel()
                process.kill()

    def check_demo(self):
        with self.demo() as client:
            assert client.get("/health").status_code == 200
            own = re.findall(r'(?:src|href)="(/[^"]+)"', client.get("/events").text)
            assert any("/assets/" in each for each in own)
            assert [each for each in own if client.get(each).status_code != 200] == []
            streams = client.get("/api/v1/streams").json()["items"]
            analysed = {each["pipeline"] for each in streams if each["analysed"] and not each["error"]}
            assert analysed == {"events", "rivers"}

    def check_detect(self):
        posts = self("events simulate --rate 300 --minutes 2 --format jsonl").stdout
        Path("posts.jsonl").write_text(posts, encoding="utf-8")
        assert any(each["place"] for each in self.rows("events detect posts.jsonl --window 1m"))

    def check_init(self):
        self("init mine")
        made = {each.name for each in Path("mine").iterdir()}
        assert made == {"pipelines", "dags", "dashboards", "services", "vastream.toml"}
        with Path("mine/pipelines/events.py").open("a") as file:
            file.write("\nprint('edited')\n")
        assert "edited" in self("events settings", VASTREAM_WORKSPACE="mine").stdout
