"""Links from a mark to its records on the Explore page."""

from collections.abc import Sequence
from datetime import datetime
from urllib.parse import quote, urlencode

from dash.development.base_component import Component

from dashboards.shell.paths import EXPLORE
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import text, way
from vastream.core.wording import stamp
from vastream.sql.views import Between, Pick, Step
from vastream.tasks.copies.names import RECORDS, copy_name

# Longer ones do not survive every proxy, mail or chat.
MAX_ADDRESS = 2_000


def among(column: str, values: Sequence[str]) -> Step:
    return Pick(column=column, values=tuple(values))


def between(column: str, low: datetime, high: datetime) -> Step:
    return Between(column=column, low=stamp(low), high=stamp(high))


def explore_address(table: str, steps: Sequence[Step] = ()) -> str:
    given = {"steps": f"[{','.join(each.model_dump_json() for each in steps)}]"} if steps else {}
    return f"{EXPLORE}?{urlencode({'table': table, **given}, safe=':,@', quote_via=quote)}"


def explore_link(scene: Scene, table: str, *steps: Step) -> Component:
    """To a table of the scene's stream, as the scene's version has it."""
    version = None if table == RECORDS or scene.version == scene.live_version else scene.version
    address = explore_address(copy_name(scene.stream, table, version), steps)
    if len(address) > MAX_ADDRESS:
        return text("Too much for a link to Explore", "dim")
    return way("Open in Explore", address, "link together")
