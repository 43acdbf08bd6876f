import sys

import pytest

from vastream.core.errors import VastreamError
from vastream.lab import programs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="its stand-ins are shell scripts")


@pytest.fixture
def maven(tmp_path, monkeypatch):
    """One that fails, in colour, with its arguments."""
    for name in ("mvn", "java"):
        (tmp_path / name).write_text("#!/bin/sh\nprintf '\\033[0m[ERROR] got %s' \"$*\"\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("VASTREAM_CACHE", str(tmp_path / "cache"))

    def said():
        with pytest.raises(VastreamError) as failed:
            programs.jars("kafka", print)
        return str(failed.value)

    return said


def test_failed_fetch_is_quoted_plainly_and_not_taken_for_whole(maven):
    assert "\n[ERROR] got -B" in maven()
    assert programs.fetched_jars("kafka") is None


def test_account_without_a_home_keeps_mavens_files_in_the_cache(maven, monkeypatch, tmp_path):
    monkeypatch.setattr(programs, "login", lambda: "no-such-account")
    assert f"-Dmaven.repo.local={tmp_path / 'cache/maven'}" in maven()
