"""The Explore page: a spreadsheet and linked charts over any table."""
