"""The stores that need no server: one SQLite file each, holding Arrow and Parquet blocks."""
