"""What the page's panels share: the figures in view, and durations in a few characters."""

from dashboards.shell.panels import Blank
from dashboards.shell.scene import Scene
from vastream.core.errors import VastreamError
from vastream.tasks.system.figures import Figures, figures
from vastream.tasks.system.flows import Flow

UNKNOWN = "–"


def figures_with(part: str) -> Figures:
    if problem := (found := figures()).problems[part]:
        raise VastreamError(problem)
    return found


def chosen(scene: Scene) -> Flow:
    flows = figures_with("streams").flows
    if (found := next((each for each in flows if each.name == scene.stream), None)) is None:
        raise Blank("Choose a stream above." if flows else "There is no stream yet.")
    if found.cursor is None:
        raise VastreamError(found.error)
    return found


def briefly(seconds: float) -> str:
    """
    >>> [briefly(each) for each in (0.0421, 3.21, 600, 7_200, 3e6)]
    ['42 ms', '3.2 s', '10 min', '2 h', '35 days']
    """
    if seconds < 0.9995:
        return f"{seconds * 1_000:.0f} ms"
    for unit, size, below in (("s", 1, 99.5), ("min", 60, 99.5), ("h", 3_600, 48)):
        if seconds / size < below:
            return f"{seconds / size:.2g} {unit}"
    return f"{seconds / 86_400:,.0f} days"
