"""A column store for drilling down, after the PowerDrill paper. docs/tables.md describes it."""
