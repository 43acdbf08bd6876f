"""The frames that are kept when episodes begin. They are taken apart from the watch, and delay no notice."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from threading import Event

from vastream.core.errors import VastreamError
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.stores.register import Register, private_folder, team_folder, transaction
from vastream.tables.segment import write_durably
from vastream.tasks.alerts.episodes import Episode
from vastream.tasks.cameras import CAMERAS, Camera, fresh_frame
from vastream.tasks.named import find

KEPT_FRAMES = 500
FOLDER = "frames"


class Shot(Document):
    episode: str
    camera: str
    time: datetime | None = None
    media_type: str = ""
    # Why there is no frame.
    problem: str = ""

    @property
    def key(self) -> str:
        return f"{self.episode}-{self.camera}"

    @property
    def file(self) -> Path:
        return team_folder() / FOLDER / self.key


SHOTS, _WANTED = Register("shot", Shot), Register("wanted shot", Shot)


def ask(camera: Camera, episode: Episode) -> None:
    shot = Shot(episode=episode.id, camera=camera.name)
    _WANTED.put(shot.key, shot)


def cameras_asked() -> set[str]:
    return {each.camera for each in _WANTED.all()}


def shots_of(episode: Episode) -> list[Shot]:
    return SHOTS.all(f"{episode.id}-")


def take(camera: str, _: Event | None = None) -> None:
    """One frame serves all that wait for this camera. A failure is kept in its place."""
    wanted = [each for each in _WANTED.all() if each.camera == camera]
    try:
        frame = fresh_frame(find(CAMERAS, "camera", camera))
        (private_folder() / FOLDER).mkdir(exist_ok=True)
        for each in wanted:
            each.file.unlink(missing_ok=True)
            write_durably(each.file, frame.data)
        outcome: dict[str, object] = {"time": frame.time, "media_type": frame.media_type}
    except VastreamError as error:
        outcome = {"time": now(), "problem": str(error)}
    with transaction():
        for each in wanted:
            SHOTS.put(each.key, each.but(**outcome))
            _WANTED.remove(each.key)
        for old in SHOTS.all()[:-KEPT_FRAMES]:
            with suppress(FileNotFoundError):
                old.file.unlink()
        SHOTS.trim(KEPT_FRAMES)
