"""Its layout, and its scene."""

from dashboards.shell.scene import Overview, Scene
from dashboards.shell.widgets import box

page = Overview("/team", lambda: box([], "board"), lambda query: Scene.of(query, ()), list)
