"""The real tree of commands."""

from typer.main import get_command

from vastream.cli.app import app

ROOT = get_command(app)


def _walk(command, path=()):
    yield " ".join(path), command
    for name, each in getattr(command, "commands", {}).items():
        yield from _walk(each, (*path, name))


# By their words after `vastream`. The hidden ones are what vastream and Airflow call.
SHOWN = {name: each for name, each in _walk(ROOT) if not each.hidden}
COMMANDS = {name: each for name, each in SHOWN.items() if not hasattr(each, "commands")}


def parsed(words):
    """The name of the command that these words run, and its parameters. Wrong usage raises."""
    command, path, words = ROOT, [], list(words)
    while hasattr(command, "commands"):
        path.append(words.pop(0))
        command = command.commands[path[-1]]
    return " ".join(path), command.make_context(path[-1], words).params
