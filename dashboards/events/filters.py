"""The filters by keyword, region and period (T1.1 and T2.1)."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, callback, no_update
from dash.development.base_component import Component

from dashboards.events.view import DEFAULT_PERIOD, PERIODS, only
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.scene import Scene
from dashboards.shell.sharing import SCENE_SECONDS, shared
from dashboards.shell.widgets import SELECT, box, control, labelled
from vastream.core.wording import length
from vastream.tasks.events import listing

_ANYWHERE = "Anywhere"
_REGION, _PERIOD = control("region", _ANYWHERE), control("period", str(DEFAULT_PERIOD))


def filters() -> Component:
    words = dmc.TextInput(
        id=control("q"), placeholder="Filter by keyword or place", debounce=250, **labelled("Keyword")
    )
    region = dmc.Select(id=_REGION, **SELECT, **labelled("Region"))
    period = dmc.Select(id=_PERIOD, **SELECT, **labelled("Period"))
    return box([words, box([region, period], "pair")], "filters")


@callback(Output(_REGION, "data"), Output(_PERIOD, "data"), Input("scene", "data"))
@needs(VIEWER)
@shared(SCENE_SECONDS)
def choices(data: dict[str, Any] | None) -> Any:
    if not data:
        return no_update
    scene = Scene(**data)
    wanted, window = only(scene), scene.moment.settings.window
    names = dict.fromkeys(
        [_ANYWHERE, *listing.regions(scene.moment, wanted.period), wanted.region or _ANYWHERE]
    )
    return (
        [{"value": each, "label": "Area on the map" if listing.box(each) else each} for each in names],
        [{"value": str(each), "label": f"Last {length(window * each)}"} for each in PERIODS],
    )
