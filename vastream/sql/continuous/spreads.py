"""Variance from sums, which can be multiplied through a join and taken back.

Plain sums of squares lose a small spread around a large mean. So a value and its square are cut into short
digits, each with a sum of its own. Values of like size have their digits in the same places, so those sums
are exact, for billions of rows. Among values of unlike size the spread is large, and rounding does no harm.
"""

import numpy as np

from vastream.tables.encoding import Array

_BITS, _OF_VALUE, _OF_SQUARE = 18, 3, 6
DIGITS = _OF_VALUE + _OF_SQUARE
# Of a double's 53 bits, each round of a sum leaves these for carries and settles the rest.
_HEADROOM, _ROUNDS = 6, 4


def digit_names(name: str) -> list[str]:
    return [f"{name}_{at}" for at in range(DIGITS)]


@np.errstate(all="ignore")
def digits(values: Array) -> Array:
    """For each digit, a row. The first three add up to the values, and the others to their squares."""
    is_finite = np.isfinite(values)
    fractions, exponents = np.frexp(np.where(is_finite, values, 0))
    whole, mask = np.ldexp(abs(fractions), _BITS * _OF_VALUE).astype(np.int64), (1 << _BITS) - 1
    low, middle, high = own = [whole >> _BITS * at & mask for at in range(_OF_VALUE)]
    square, carry = [], np.zeros_like(whole)
    for product in (low**2, 2 * low * middle, 2 * low * high + middle**2, 2 * middle * high, high**2, 0):
        square.append((carry + product) & mask)
        carry = (carry + product) >> _BITS
    found = np.vstack([_placed(own, exponents) * np.sign(fractions), _placed(square, 2 * exponents)])
    return np.where(is_finite, found, np.nan)


@np.errstate(all="ignore")
def squared_distances(counts: Array, sums: Array) -> Array:
    """From their mean, for each group of so many values with these sums of `digits`.

    >>> squared_distances(np.array([3.0]), digits(1e15 + np.array([0.0, 1, 2])).sum(1, keepdims=True))
    array([2.])
    """
    own, squares = sums[:_OF_VALUE], sums[_OF_VALUE:]
    terms = np.vstack([_products(counts, squares), *(_products(-each, own) for each in own)])
    return np.asarray(np.maximum(_total(terms), 0) / counts)


def _placed(digits: list[Array], exponents: Array) -> Array:
    """From the lowest, so that the highest ends at 2 to the exponent."""
    return np.stack([np.ldexp(it, exponents + _BITS * (at - len(digits))) for at, it in enumerate(digits)])


def _products(first: Array, second: Array) -> Array:
    """Each rounded product, and then what each has lost by rounding (Dekker, 1971)."""
    (a, b), (c, d), rounded = _halves(first), _halves(second), first * second
    return np.vstack([rounded, a * c - rounded + a * d + b * c + b * d])


def _halves(values: Array) -> tuple[Array, Array]:
    high = (scaled := values * (2**27 + 1)) - (scaled - values)
    return high, values - high


def _total(terms: Array) -> Array:
    """Of each column, however its terms cancel. Their leading bits add up exactly, and so on downwards."""
    total = np.zeros(terms.shape[1])
    for _ in range(_ROUNDS):
        grid = np.ldexp(1.0, np.frexp(abs(terms).max(0))[1] + _HEADROOM)
        leading = terms + grid - grid
        total, terms = total + leading.sum(0), terms - leading
    return total
