"""Standing queries: continuous ones with a name, which the worker keeps up to date."""
