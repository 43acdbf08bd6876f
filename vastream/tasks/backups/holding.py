"""A restored home calls nobody until it is told to go on, since the original may still be running.

The two would share an MQTT session and each get only some of its messages, and both would send each notice.
"""

from vastream.stores.register import team_folder

HELD = "Feeds and alerts rest in this restored home. Once the original has stopped, run: vastream resume"
MARK = "held"


def is_held() -> bool:
    return (team_folder() / MARK).exists()


def resume() -> None:
    (team_folder() / MARK).unlink(missing_ok=True)
