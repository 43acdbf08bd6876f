import doctest
import sys

import dashboards.app  # noqa: F401


def test_the_examples_in_docstrings_hold():
    modules = [module for name, module in sys.modules.items() if name.startswith("dashboards.")]
    failed, tried = map(sum, zip(*map(doctest.testmod, modules), strict=True))
    assert (failed, tried > 10) == (0, True)
