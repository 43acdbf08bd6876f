"""Loops compiled by Numba, which is imported only when the first of them runs: that takes half a second."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """It lets other threads run meanwhile. The machine code is kept on disk for the next process."""
    return cast(F, update_wrapper(_Loop(function), function))


class _Loop:
    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._machine_code(*arguments)

    @cached_property
    def _machine_code(self) -> Any:
        import numba

        # Numba must find its own form of each loop that this one calls.
        known = self._function.__globals__
        for name in self._function.__code__.co_names:
            if isinstance(called := known.get(name), _Loop):
                known[name] = called._machine_code
        try:
            return numba.njit(nogil=True, cache=True)(self._function)
        except RuntimeError:
            # No folder can be written to, so each process compiles for itself.
            return numba.njit(nogil=True)(self._function)
