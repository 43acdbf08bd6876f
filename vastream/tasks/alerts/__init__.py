"""Rules, their episodes, and the notices of those."""
