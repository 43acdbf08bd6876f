"""A standing query on the SQL page: its answer, its plan and the loads of its workers."""
