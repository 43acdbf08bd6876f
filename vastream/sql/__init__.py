"""SQL over tables: from the column store where it can answer, and from DuckDB otherwise."""
