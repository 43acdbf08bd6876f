"""Random texts from a context-free grammar, expanded for all texts at once.

A rule lists its alternatives, one a line or parted by `|`. In one, `{name}` calls a rule and `[a|b|]` is a
choice in place.
"""

import re
import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MATERIAL = files(__package__) / "material"
_CHOICE, _CALL = re.compile(r"\[([^\[\]]*)\]"), re.compile(r"\{([^{}]+)\}")
# Alternative r is chosen in proportion to 1 / (r + offset): Zipf's law, or flat if the offset is vast.
_ZIPF_OFFSET, _FLAT_OFFSET = 3.0, 1e7


@cache
def material(name: str) -> dict[str, Any]:
    return tomllib.loads((MATERIAL / f"{name}.toml").read_text(encoding="utf-8"))


class Grammar:
    """The alternatives of a `ranked` rule follow Zipf's law; those of any other are equally likely.

    >>> Grammar({"post": "[hi|hi] {who}", "who": "all"}).expand("post", 2, np.random.default_rng(1)).to_list()
    ['hi all', 'hi all']
    """

    def __init__(self, rules: Mapping[str, str], ranked: Collection[str] = ()) -> None:
        alternatives = _alternatives(rules)
        self._rules = {name: number for number, name in enumerate(alternatives)}
        literals: dict[str, int] = {}
        # A symbol is a literal's number or, when negative, the complement of a rule's.
        bodies = [
            [
                ~self._rules[part] if position % 2 else literals.setdefault(part, len(literals))
                for position, part in enumerate(_CALL.split(alternative))
                if part
            ]
            for rule in alternatives.values()
            for alternative in rule
        ]
        self._literals = pa.array(list(literals), pa.large_string())
        self._symbols = np.array([symbol for body in bodies for symbol in body], np.int32)
        self._body_length = np.array([len(body) for body in bodies], np.int32)
        self._body_start = np.cumsum(self._body_length, dtype=np.int32) - self._body_length
        choices = np.array([len(rule) for rule in alternatives.values()])
        self._first_body, self._last_choice = np.cumsum(choices) - choices, choices - 1
        self._offset = np.array([_ZIPF_OFFSET if name in ranked else _FLAT_OFFSET for name in alternatives])
        self._log_range = np.log1p(choices / self._offset)

    def expand(self, rule: str, count: int, rng: np.random.Generator) -> pl.Series:
        """`count` texts of `rule`. Each pass replaces every call that is left by one of its alternatives."""
        symbols = np.full(count, ~self._rules[rule], np.int32)
        bounds: NDArray[np.int32] = np.arange(count + 1, dtype=np.int32)
        while (calls := np.flatnonzero(symbols < 0)).size:
            rules = ~symbols[calls]
            choice = self._offset[rules] * np.expm1(rng.random(calls.size) * self._log_range[rules])
            bodies = self._first_body[rules] + np.minimum(choice.astype(np.int64), self._last_choice[rules])
            # Every symbol becomes a run of `source`: a literal itself, a call its body.
            source = np.concatenate([self._symbols, symbols])
            starts = np.arange(self._symbols.size, source.size, dtype=np.int32)
            lengths = np.ones(symbols.size, np.int32)
            starts[calls], lengths[calls] = self._body_start[bodies], self._body_length[bodies]
            edges = np.zeros(symbols.size + 1, np.int32)
            np.cumsum(lengths, out=edges[1:])
            symbols = source[np.repeat(starts - edges[:-1], lengths) + np.arange(edges[-1], dtype=np.int32)]
            bounds = edges[bounds]
        pieces = pa.LargeListArray.from_arrays(bounds.astype(np.int64), self._literals.take(symbols))
        return pl.Series(pc.binary_join(pieces, pa.scalar("", pa.large_string())))


def _alternatives(rules: Mapping[str, str]) -> dict[str, list[str]]:
    """Each rule's alternatives, with every choice in place made a rule of its own."""
    alternatives: dict[str, list[str]] = {}

    def call(choice: re.Match[str]) -> str:
        name = str(len(alternatives))
        alternatives[name] = choice[1].split("|")
        return f"{{{name}}}"

    for name, text in rules.items():
        while _CHOICE.search(text):
            text = _CHOICE.sub(call, text)
        alternatives[name] = re.split(r"\s*[|\n]\s*", text.strip())
    return alternatives
