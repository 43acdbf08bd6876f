"""`vastream alert ...`"""

import typer

app = typer.Typer(help="Alerts.", no_args_is_help=True)
