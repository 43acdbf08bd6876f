"""Draws all that one screen shows, in the background. The screen's next wish cancels it."""

import logging
from collections.abc import Hashable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Event, Lock, Thread

import duckdb
from cachetools import TTLCache

from vastream.core.errors import VastreamError
from vastream.sketches.tally import Tally
from vastream.sql.errors import explained
from vastream.sql.views import Lineage
from vastream.tables.segment import Replaced
from vastream.tasks.explore.charts import Chart, Picture, Plan, plan
from vastream.tasks.explore.estimates import Estimator
from vastream.tasks.explore.paging import Sheet, plan_page
from vastream.tasks.explore.view import View

# What stands for the number of rows in the view, among the things to draw.
COUNT = "count"
Item = Chart | Sheet | str

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wish:
    lineage: Lineage
    items: tuple[Item, ...]
    colour: str = ""

    def plan(self, view: View, item: Item) -> Plan:
        if isinstance(item, Chart):
            return plan(view, item, self.colour, self.lineage.steps)
        return plan_page(view, item) if isinstance(item, Sheet) else Plan(Tally())


@dataclass(frozen=True)
class Drawn:
    plan: Plan
    value: object
    # The share of the view's rows that the exact pass has been over.
    seen: float

    @cached_property
    def picture(self) -> Picture:
        return self.plan.picture(self.value)


@dataclass(frozen=True)
class Estimated:
    """Stands until the exact pass ends."""

    picture: Picture
    seen: float = 0


Drawing = Drawn | Estimated


def estimates(view: View, wish: Wish) -> Iterator[tuple[Item, Estimated]]:
    """Of those items that the table's sample can tell of."""
    items = [each for each in wish.items if not isinstance(each, Sheet)]
    if items and (estimator := Estimator.of(view)):
        for item in items:
            with suppress(VastreamError):
                chart = item if isinstance(item, Chart) else None
                if picture := estimator.picture(wish.plan(estimator.sample, item), chart):
                    yield item, Estimated(picture)


def drawings(view: View, wish: Wish, item: Item) -> Iterator[Drawn]:
    """Each is of more rows than the one before, and the last is exact."""
    planned = wish.plan(view, item)
    return (Drawn(planned, each.value, each.fraction) for each in view.partials(planned.sketch))


class Board:
    def __init__(self, view: View, wish: Wish, before: "Board | None" = None) -> None:
        """While a table grows, the pictures of the board `before` stay until the new ones are whole."""
        self.view, self.wish, self.done = replace(view, cancelled=Event()), wish, Event()
        self.drawn: dict[Item, Drawing | VastreamError] = dict(before.drawn) if before else {}
        self.is_refresh, self.is_stale = before is not None, False
        Thread(target=self._draw, name="explore", daemon=True).start()

    def cancel(self) -> None:
        self.view.cancelled.set()

    def _draw(self) -> None:
        with suppress(CancelledError):
            self._draw_all()
        self.done.set()

    def _draw_all(self) -> None:
        with self._noting(None):
            todo = [] if self.is_refresh else [it for it in self.wish.items if not self._recalled(it)]
            self.drawn.update(estimates(self.view, replace(self.wish, items=tuple(todo))))
        for item in self.wish.items:
            with self._noting(item):
                for each in drawings(self.view, self.wish, item):
                    self._show(item, each)

    def _show(self, item: Item, drawn: Drawn) -> None:
        """A picture of the first parts is worse than an estimate, or than an exact one of a moment ago."""
        if drawn.seen < 1 and isinstance(shown := self.drawn.get(item), Estimated):
            self.drawn[item] = replace(shown, seen=drawn.seen)
        elif drawn.seen == 1 or not self.is_refresh:
            self.drawn[item] = drawn

    def _recalled(self, item: Item) -> bool:
        """Draws it if that takes no pass over the rows."""
        with suppress(CancelledError, VastreamError):
            [self.drawn[item]] = drawings(self.view.from_memory(), self.wish, item)
        return item in self.drawn

    @contextmanager
    def _noting(self, item: Item | None) -> Iterator[None]:
        """A failure takes the place of its picture, and the others go on."""
        try:
            yield
            return
        except CancelledError:
            raise
        except VastreamError as error:
            problem, self.is_stale = error, self.is_stale or isinstance(error, Replaced)
        except duckdb.Error as error:
            problem = explained(error)
        except Exception as error:
            logger.exception("a chart failed")
            problem = VastreamError(f"it failed ({type(error).__name__}). The server's log has more.")
        if item is not None and not (self.is_refresh and self.is_stale):
            self.drawn[item] = problem


_boards: TTLCache[Hashable, Board] = TTLCache(64, ttl=600)
_lock = Lock()


def board_for(screen: Hashable, view: View, wish: Wish) -> Board:
    """After a restart there is none, and the wish alone is enough to draw it again."""
    with _lock:
        board = _boards.get(screen)
        if board is None or board.wish != wish:
            if board:
                board.cancel()
            board = Board(view, wish)
        elif board.done.is_set() and board.view.table.manifest != view.table.manifest:
            board = Board(view, wish, before=board)
        _boards[screen] = board
        return board
