"""Positions on the Earth as unit vectors, which know nothing of the date line or the poles."""

import numpy as np
from numpy.typing import ArrayLike

from vastream.core.arrays import Floats

EARTH_KM = 6371.0


def to_points(lat: ArrayLike, lon: ArrayLike) -> Floats:
    phi, lam = np.radians(lat), np.radians(lon)
    return np.column_stack((np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)))


def to_degrees(point: Floats) -> tuple[float, float]:
    """The latitude and longitude under a vector of any length.

    >>> [round(each, 6) for each in to_degrees(3 * to_points([-16.8], [179.9])[0])]
    [-16.8, 179.9]
    """
    x, y, z = point
    return float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))
