"""What a page gives the shell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from dash.development.base_component import Component
from flask import Blueprint


@dataclass(frozen=True)
class Page:
    # Also the page's path.
    pipeline: str
    title: str
    # What its records are called, in the plural.
    records: str
    # A result table with one row a window, and the column of it that the time bar draws. None draws
    # the first table's first count.
    activity: tuple[str, str] | None
    # The layout of each phase. The first is the default.
    phases: Mapping[str, Callable[[], Component]]
    # Shown when there is no stream, and for adding one.
    welcome: Callable[[], Component]
    routes: Blueprint | None = None
    # For how many windows, or how long, results lack history, and what to say meanwhile.
    cold_start: tuple[int | timedelta, str] = (0, "")
    # A column beside `activity` that counts the sources heard, such as stations.
    breadth: str | None = None
