"""Pins what users build on to surface.txt: one fact a line, so that a change to it shows in a review."""

import os
from pathlib import Path

import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.surface import facts

PINNED = Path(__file__).with_name("surface.txt")
RENEW = "VASTREAM_TEST_PIN=1 pytest tests/surface"


def hold(kind, found, file=PINNED):
    """Renewing only adds, so nothing is ever taken from users by a slip."""
    lines, found = set(file.read_text(encoding="utf-8").splitlines()), {f"{kind} {each}" for each in found}
    if os.environ.get("VASTREAM_TEST_PIN"):
        lines |= found
        file.write_text("".join(f"{each}\n" for each in sorted(lines)), encoding="utf-8")
    pinned = {each for each in lines if each.startswith(f"{kind} ")}
    gone = f"Users rely on these. Put them back or, if that breaks nobody, delete their lines in {file.name}:"
    new = f"These are new. If they are to stay, pin them with: {RENEW}"
    differences = ((gone, pinned - found), (new, found - pinned))
    if said := ["\n  ".join([words, *sorted(those)]) for words, those in differences if those]:
        pytest.fail("\n".join(said), pytrace=False)


def test_commands_keep_their_arguments_and_flags():
    hold("command", facts.commands())


@pytest.mark.slow
def test_commands_keep_their_output_fields(run, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    hold("output", facts.outputs(run))


def test_routes_keep_their_methods_parameters_and_fields():
    hold("route", facts.routes())


def test_settings_keep_their_keys():
    hold("setting", facts.settings())


def test_python_names_keep_their_signatures():
    hold("python", facts.python())


def test_whatever_the_manual_imports_is_pinned():
    assert facts.imported_in_docs() - {each.replace(":", ".") for each in facts.NAMES} == set()


def test_addition_fails_until_it_is_pinned_and_a_removal_even_then(tmp_path, monkeypatch):
    (file := tmp_path / "surface.txt").write_text("command a\nroute r\n")
    monkeypatch.delenv("VASTREAM_TEST_PIN", raising=False)
    with pytest.raises(pytest.fail.Exception, match=f"{RENEW}\n  command b$"):
        hold("command", ["a", "b"], file)
    monkeypatch.setenv("VASTREAM_TEST_PIN", "1")
    hold("command", ["a", "b"], file)
    with pytest.raises(pytest.fail.Exception, match=r"Users rely on these.*\n  command a$"):
        hold("command", ["b"], file)
    assert file.read_text() == "command a\ncommand b\nroute r\n"
