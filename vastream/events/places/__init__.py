"""Where an event is: from its posts' coordinates, else from the place names in their text."""

from vastream.events.places.clues import gather_clues
from vastream.events.places.verdict import locate

__all__ = ["gather_clues", "locate"]
