"""How often something may be tried."""

import random
from dataclasses import dataclass, field
from time import monotonic


@dataclass
class Allowance:
    """A bucket that holds `most`, and fills by `rate` a second. Its user locks it.

    >>> tries = Allowance(most=2, rate=0.1)
    >>> tries.spend(), tries.spend(), round(tries.wait())
    (None, None, 10)
    """

    most: float
    rate: float
    _spent: float = 0.0
    _since: float = field(default_factory=monotonic)

    def wait(self, amount: float = 1) -> float:
        """The seconds until so much may be spent."""
        return max(self._owed() + min(amount, self.most) - self.most, 0) / self.rate

    def spend(self, amount: float = 1) -> None:
        self._spent, self._since = max(self._owed() + amount, 0), monotonic()

    def _owed(self) -> float:
        return max(self._spent - (monotonic() - self._since) * self.rate, 0)


def backoff(failures: int, longest: float) -> float:
    """About a second, doubled by each further failure. It varies, so that clients do not return together."""
    return float(min(2.0 ** min(failures - 1, 30), longest) * random.uniform(0.75, 1))
