"""The one abstraction that analysis is written against, so that any engine can run it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import polars as pl

T = TypeVar("T")
S = TypeVar("S")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)
T_contra = TypeVar("T_contra", contravariant=True)


class Sketch(Protocol[T_contra, R]):
    """A computation that summarises each partition alone, then merges the summaries."""

    def create(self, part: T_contra) -> R:
        """Summarise one partition."""

    def combine(self, results: Sequence[R]) -> R:
        """Merge summaries. Associative and commutative; no summaries give the zero."""


@dataclass(frozen=True)
class Partial(Generic[T_co]):
    """A sketch's answer over the `fraction` of partitions that are done."""

    value: T_co
    fraction: float


class Progress(Protocol[T_co]):
    """A running sketch."""

    def __iter__(self) -> Iterator[Partial[T_co]]:
        """The answer so far, each time a partition finishes."""

    def result(self) -> T_co:
        """Wait for the whole answer. Raises `concurrent.futures.CancelledError` after `cancel`."""

    def cancel(self) -> None:
        """Start no further partition."""


class Dataset(Protocol[T_co]):
    """An ordered sequence of partitions. Nothing is computed until a sketch needs it."""

    def map(self, f: Callable[[T_co], S]) -> "Dataset[S]":
        """Apply `f` to each partition. Successive maps run as one task."""

    def zip(self, other: "Dataset[S]") -> "Dataset[tuple[T_co, S]]":
        """Pair each partition with its counterpart in a dataset derived from the same one."""

    def cache(self) -> "Dataset[T_co]":
        """Keep the partitions once computed, for running several sketches on them."""

    def copies(self, key: Callable[[T_co], pl.Series]) -> "Dataset[pl.Series]":
        """For the first row with each key, how many rows in the whole dataset have it; for the rest, 0.

        This is the only exchange between partitions, and only the keys travel.
        """

    def sketch(self, sketch: Sketch[T_co, R]) -> Progress[R]:
        """Start summarising."""
