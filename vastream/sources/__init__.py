"""Files and simulators, turned into batches of records."""
