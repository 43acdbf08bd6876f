"""The Dash app: the shell around each page. A page is in the navigation once it is listed here."""

from pathlib import Path

from dash import Dash, _dash_renderer

from dashboards.events.page import page as events
from dashboards.rivers.page import page as rivers
from dashboards.shell import frame, panels, pulse

PAGES = [events, rivers]

# Mantine needs it, and this is how Dash says to ask.
_dash_renderer._set_react_version("19.2.4")  # type: ignore[no-untyped-call]

app = Dash(
    __name__,
    assets_folder=str(Path(__file__).with_name("assets")),
    title="vastream",
    update_title=None,
    suppress_callback_exceptions=True,
    add_log_handler=False,
)
app.index_string = frame.index(app.index_string)
app.layout = frame.layout()
app.server.register_blueprint(panels.downloads(PAGES))
for each in PAGES:
    app.server.register_blueprint(each.routes)
pulse.follow(PAGES)
