"""Any table that a person saved, read in blocks: `table.read_table`, then `times` and `numbers`."""
