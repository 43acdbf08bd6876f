"""`vastream feed ...`"""

import typer

app = typer.Typer(help="Live feeds.", no_args_is_help=True)
# Its commands stand at the top.
top = typer.Typer()
