"""Student's t, for a variance that was estimated from few observations."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

_STEPS = 4000


@lru_cache(4096)
def student(normal: float, freedom: float) -> float:
    """The t that leaves as much in its upper tail as `normal` does in a normal distribution's.

    With t = sqrt(freedom) * tan(angle), the density of the angle is cos(angle) ** (freedom - 1).
    """
    edges = np.linspace(min(np.pi / 2, 9 / freedom**0.5), 0, _STEPS + 1)
    tails = np.append(0, np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)).cumsum()
    angle = np.interp(2 * NormalDist().cdf(-normal), tails / tails[-1], edges)
    return float(freedom**0.5 * np.tan(angle))
