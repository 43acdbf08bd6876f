"""The episodes of alerts."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from dashboards.shell.access import VIEWER, needs
from services.api.paging import Page, Paged
from services.api.shapes import about, blueprint
from vastream.tasks.alerts.episodes import episodes

routes = blueprint("alerts")

State = Literal["firing", "acknowledged", "resolved"]


class Alert(BaseModel):
    """One episode: one subject of one rule, from its first match until it is resolved."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    rule: str
    stream: str = Field(description="Empty for a standing query's.")
    subject: str = Field(description="An event's id, a station, a feed's name, or the key of a row.")
    title: str
    link: str = Field(description="To the view that shows why.")
    state: State
    began: datetime = Field(description="In the time of the records.")
    fired: datetime = Field(description="When it was noticed.")
    ended: datetime | None
    acknowledged: datetime | None
    acknowledged_by: str
    resolved_by: str = Field(description="Empty if it ended by itself.")
    muted: bool


class Alerts(Page[Alert]):
    pass


class AlertsQuery(Paged):
    state: list[State] = about("Only those in one of these. Repeat it for several.", default=[])
    rule: str = about("Only of this rule.", default="")
    stream: str = about("Only of this stream.", default="")


@routes.get("/alerts", responses={200: Alerts})
@needs(VIEWER)
def list_alerts(query: AlertsQuery) -> Alerts:
    """List the episodes of alerts, newest first"""
    found = (each for each in episodes() if not query.state or each.state in query.state)
    found = (each for each in found if query.rule in ("", each.rule) and query.stream in ("", each.stream))
    return Alerts.model_validate(query.newest(found, lambda each: (each.fired, each.id)))
