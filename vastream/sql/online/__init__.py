"""Online aggregation: estimates from ever more of a table, after G-OLA (Zeng and others, SIGMOD 2015)."""
