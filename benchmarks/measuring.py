"""Runs each measurement in a process of its own, so that none inherits another's memory or caches."""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from time import perf_counter
from typing import Any, TypeVar

R = TypeVar("R")
Figures = dict[str, float]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gib: float


def apart(work: Callable[..., R], *arguments: Any) -> R:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def cost(work: Callable[[Any], object], subject: object, warm_up: object, runs: int = 1) -> Cost:
    """Of the median run. Each comes after one on a small `warm_up`, which pays for imports and word lists."""
    costs = sorted((apart(_cost, work, subject, warm_up) for _ in range(runs)), key=lambda each: each.seconds)
    return Cost(costs[runs // 2].seconds, max(each.peak_gib for each in costs))


def peak_gib() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1024**3 if sys.platform == "darwin" else 1024**2
    )


def shown(subject: str, figures: Figures) -> Figures:
    for name, value in figures.items():
        print(f"{subject:<16}{name:<32}{value:>14,.3f}", flush=True)
    return {f"{subject}_{name}": round(value, 3) for name, value in figures.items()}


def _cost(work: Callable[[Any], object], subject: object, warm_up: object) -> Cost:
    work(warm_up)
    began = perf_counter()
    work(subject)
    return Cost(perf_counter() - began, peak_gib())
