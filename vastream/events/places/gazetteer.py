"""The table of places and their names, and the search for those names in a run of words."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vastream.core.arrays import Floats
from vastream.core.globe import to_points

Rows = NDArray[np.intp]
Hashes = NDArray[np.uint64]

FILE = Path(__file__).with_name("gazetteer.parquet")
TOWN, REGION, COUNTRY = range(3)
LONGEST_NAME = 7  # words
STEPS_PER_DECADE = 4  # the file holds frequencies as rounded logarithms
STEPS_PER_DEGREE = 100

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_SHIFT = np.uint64(41)


class Gazetteer:
    """Places by row, and their *senses*: one for each name of each place, with those of a name adjacent.

    A name is known by the row of its first sense.
    """

    def __init__(self, table: pl.DataFrame) -> None:
        self._titles = table["title"]
        self.kind = table["kind"].to_numpy()
        self.country = table["country"].to_numpy()  # the row of the place's country
        self.division = table["division"].to_numpy()  # its first-level division; 0 if it spans several
        self.radius_km = table["radius_km"].to_numpy()
        self.sizeable = np.flatnonzero(table["sizeable"].to_numpy())
        self.lat = table["lat"].to_numpy() / STEPS_PER_DEGREE
        self.lon = table["lon"].to_numpy() / STEPS_PER_DEGREE
        self.points = to_points(self.lat, self.lon)
        self.sizeable_points = self.points[self.sizeable]

        self._names = table["names"].explode(empty_as_null=False)
        self._begins_name = np.zeros(1 << (64 - int(_SLOT_SHIFT)), np.bool_)
        hashes = self._hash(self._names, self._begins_name)
        self._order = pl.Series(hashes).arg_sort().to_numpy()
        self._hashes = hashes[self._order]
        places = np.repeat(np.arange(table.height, dtype=np.int32), table["names"].list.len().to_numpy())
        self.place = places[self._order]
        self._as_place = table["as_place"].explode(empty_as_null=False).to_numpy()[self._order]
        self._as_word = table["as_word"].explode(empty_as_null=False).to_numpy()[self._order]

    def title(self, place: int) -> str:
        """Such as "Calgary, Canada"."""
        own, country = self._titles[int(place)], self._titles[int(self.country[place])]
        return str(own) if own == country else f"{own}, {country}"

    def countries(self) -> list[str]:
        """As `title` ends."""
        return self._titles.gather(np.unique(self.country)).to_list()

    def country_called(self, spelling: str) -> str | None:
        """The title of the country that a folded spelling, such as "usa", may mean."""
        places = self.place[self._hashes == self._hash(pl.Series([spelling]))[0]]
        return next((self.title(each) for each in places if self.kind[each] == COUNTRY), None)

    def spell(self, names: Rows) -> pl.Series:
        return self._names.gather(self._order[names])

    def look_up(self, spellings: pl.Series) -> Rows:
        """The name for each folded spelling, or -1."""
        return self.find(self._hash(spellings))

    def find(self, hashes: Hashes) -> Rows:
        """The name for each hash, or -1."""
        names = np.full(len(hashes), -1)
        likely = np.flatnonzero(self._begins_name[hashes >> _SLOT_SHIFT])
        wanted, back = np.unique(hashes[likely], return_inverse=True)
        at = np.searchsorted(self._hashes, wanted).clip(max=len(self._hashes) - 1)
        names[likely] = np.where(self._hashes[at] == wanted, at, -1)[back]
        return names

    def scan(self, words: Hashes) -> tuple[Rows, Rows]:
        """Where names start in a run of hashed words, and which they are. The longest name wins."""
        names, lengths = np.full(len(words), -1), np.zeros(len(words), np.intp)
        starts, phrases = np.arange(len(words)), words
        for length in range(1, LONGEST_NAME + 1):
            found = self.find(phrases)
            hits = starts[found >= 0]
            names[hits], lengths[hits] = found[found >= 0], length
            grows = self._begins_name[phrases >> _SLOT_SHIFT] & (starts + length < len(words))
            starts = starts[grows]
            phrases = phrases[grows] * _MIXER + words[starts + length]
        starts = np.flatnonzero(lengths)
        ends = starts + lengths[starts]
        starts = starts[ends > np.maximum.accumulate(np.r_[0, ends])[:-1]]
        return starts, names[starts]

    def senses(self, names: Rows) -> tuple[Rows, Rows]:
        """Every sense of the names, and for each the position of its name among them."""
        counts = np.searchsorted(self._hashes, self._hashes[names], side="right") - names
        owners = np.repeat(np.arange(len(names)), counts)
        return np.arange(len(owners)) + (names - counts.cumsum() + counts)[owners], owners

    def odds(self, senses: Rows) -> Floats:
        """How often the name means this place, for each time that it means no place at all."""
        steps = self._as_place[senses].astype(np.float64) - self._as_word[senses]
        return np.asarray(10.0 ** (steps / STEPS_PER_DECADE), np.float64)

    @staticmethod
    def _hash(spellings: pl.Series, beginnings: NDArray[np.bool_] | None = None) -> Hashes:
        """Hash word by word, as `scan` does, and mark each phrase on the way in `beginnings`."""
        split = spellings.str.split(" ")
        lengths = split.list.len().to_numpy().astype(np.int32)
        words, firsts = split.explode(empty_as_null=False).hash().to_numpy(), lengths.cumsum() - lengths
        hashes, rows = np.zeros(len(spellings), np.uint64), np.arange(len(spellings))
        for position in range(lengths.max(initial=0)):
            rows = rows[lengths[rows] > position]
            hashes[rows] = hashes[rows] * _MIXER + words[firsts[rows] + position]
            if beginnings is not None:
                beginnings[hashes[rows] >> _SLOT_SHIFT] = True
        return hashes


@cache
def load_gazetteer() -> Gazetteer:
    return Gazetteer(pl.read_parquet(FILE))
