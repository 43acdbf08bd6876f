"""`vastream backup` and `restore`."""

import typer

top = typer.Typer()
