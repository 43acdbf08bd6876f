"""`vastream user ...`, `token ...` and `audit`."""

from typing import Annotated

import typer

from vastream.cli.auditing import audited
from vastream.cli.options import Format, FormatOption, group
from vastream.core.roles import Role

users = group("Who may sign in. Once there is a user, everyone has to.", "vastream user add ana --role admin")
tokens = group("API tokens, with which a program acts for a user.", "vastream token add ana Grafana")
top = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="USER", help="The name with which they sign in.")]


@users.command("add", epilog="Example: vastream user add ana --role admin")
@audited("set up a user", "name", "role")
def add_user(name: Name, role: Annotated[Role, typer.Option(help="What they may do.")] = Role.viewer) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from vastream.cli.work import team

    team.add(name, role)


@users.command("list", epilog="Example: vastream user list --format jsonl")
def list_users(format: FormatOption = Format.table) -> None:
    """List the users."""
    from vastream.cli.work import team

    team.write_users(format)


@users.command("role", epilog="Example: vastream user role ben analyst")
@audited("change a user", "name", "role")
def set_role(
    name: Name, role: Annotated[Role, typer.Argument(metavar="ROLE", help="viewer, analyst or admin.")]
) -> None:
    """Give a user another role, from their next request on."""
    from vastream.cli.work import team

    team.set_role(name, role)


@users.command("password", epilog="Example: vastream user password ben")
@audited("set a password", "name")
def set_password(name: Name) -> None:
    """Give a user a new password, and sign them out everywhere."""
    from vastream.cli.work import team

    team.set_password(name)


@users.command("remove", epilog="Example: vastream user remove ben")
@audited("remove a user", "name")
def remove_user(name: Name) -> None:
    """Remove a user. Their sessions and tokens end at once."""
    from vastream.cli.work import team

    team.remove(name)


@tokens.command("add", epilog="Example: vastream token add ana Grafana --role viewer")
@audited("make a token", "name", "label")
def add_token(
    name: Name,
    label: Annotated[str, typer.Argument(metavar="LABEL", help="What it is for.")],
    role: Annotated[Role | None, typer.Option(help="The most that it may do. Default: as its user.")] = None,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    from vastream.cli.work import team

    team.add_token(name, label, role)


@tokens.command("list", epilog="Example: vastream token list")
def list_tokens(format: FormatOption = Format.table) -> None:
    """List everyone's tokens."""
    from vastream.cli.work import team

    team.write_tokens(format)


@tokens.command(epilog="Example: vastream token revoke 3fa85f645717")
@audited("revoke a token")
def revoke(id: Annotated[str, typer.Argument(metavar="ID", help="From: vastream token list")]) -> None:
    """End a token at once."""
    from vastream.cli.work import team

    team.revoke(id)


@top.command(epilog="Example: vastream audit --limit 1000 --format csv")
def audit(
    limit: Annotated[
        int, typer.Option("--limit", "--last", min=1, max=10**9, help="How many of the newest.")
    ] = 50,
    format: FormatOption = Format.table,
) -> None:
    """Print who changed what, newest first."""
    from vastream.cli.work import team

    team.write_trail(limit, format)
