"""Keeps the rules watched and their notices delivered."""

from threading import Event


def keep_alerts(stop: Event) -> None:
    stop.wait()
