"""What a rule asks for."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, field_validator

from vastream.core.settings import Duration, Names
from vastream.core.wording import counted, length
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.rivers.statuses import STATUSES
from vastream.stores.protocols import DAWN
from vastream.stores.register import Register
from vastream.tasks.events.listing import box

Kind = Literal["events", "stations", "feed", "query"]
TROUBLES = tuple(each for each in STATUSES if each != "normal")
LONGEST = timedelta(days=366)
# The fields that only one kind has.
OWN: dict[str, tuple[str, ...]] = {
    "events": ("words", "region", "least_posts"),
    "stations": ("statuses", "station", "words", "lasso"),
    "feed": ("silence",),
    "query": ("keys",),
}
_MAX_CORNERS = 200

Text = Annotated[str, Field(max_length=200)]
Numbers = Annotated[
    tuple[FiniteFloat, ...], BeforeValidator(lambda it: it.split(",") if isinstance(it, str) else it)
]


class Rule(Document):
    name: str = ""
    kind: Kind
    # The name of its stream, feed or standing query.
    source: Text
    words: Text = ""
    region: Text = ""
    least_posts: int = Field(default=0, ge=0, le=10**9)
    statuses: Names = TROUBLES
    station: Text = ""
    # The longitude and latitude of each corner.
    lasso: Numbers = ()
    silence: Duration = timedelta(minutes=15)
    # The columns that tell one row from another. By default the first.
    keys: Names = ()
    # An episode ends once its subject has not matched for so long.
    calm: Duration = timedelta(0)
    channels: Names = ()
    tell_resolved: bool = True
    author: str = ""
    added: datetime = DAWN
    muted_until: datetime = DAWN

    @field_validator("statuses")
    @classmethod
    def _known(cls, statuses: tuple[str, ...]) -> tuple[str, ...]:
        if not statuses or set(statuses) - set(STATUSES):
            raise ValueError(f"choose among {', '.join(STATUSES)}")
        return tuple(each for each in STATUSES if each in statuses)

    @field_validator("lasso")
    @classmethod
    def _a_polygon(cls, numbers: tuple[float, ...]) -> tuple[float, ...]:
        if numbers and (len(numbers) % 2 or not 3 <= len(numbers) // 2 <= _MAX_CORNERS):
            raise ValueError(f"write 3 to {_MAX_CORNERS} corners as LON,LAT,LON,LAT,...")
        return numbers

    @field_validator("silence", "calm")
    @classmethod
    def _within_a_year(cls, duration: timedelta) -> timedelta:
        if duration > LONGEST:
            raise ValueError(f"the longest is {length(LONGEST)}")
        return duration

    @property
    def is_muted(self) -> bool:
        return self.muted_until > now()

    @property
    def corners(self) -> list[tuple[float, float]]:
        return list(zip(self.lasso[::2], self.lasso[1::2], strict=True))

    @property
    def condition(self) -> str:
        """
        >>> Rule(kind="events", source="news", words="flood", region="Peru").condition
        'An event of news, with "flood", in Peru'
        """
        words = self.words and f'with "{self.words}"'
        if self.kind == "feed":
            return f"The feed {self.source} is silent for over {length(self.silence)}"
        if self.kind == "query":
            return f"A row of the query {self.source}" + f", by {', '.join(self.keys)}" * bool(self.keys)
        if self.kind == "events":
            region = self.region and f"in {'an area of the map' if box(self.region) else self.region}"
            size = f"of at least {counted(self.least_posts, 'post')} a window" * bool(self.least_posts)
            return ", ".join(filter(None, [f"An event of {self.source}", words, region, size]))
        which = f"Station {self.station}" if self.station else "A station"
        said = f"{which} of {self.source} has the status {' or '.join(self.statuses)}"
        return ", ".join(filter(None, [said, words, "in a lasso" * bool(self.lasso)]))


RULES = Register("rule", Rule)
