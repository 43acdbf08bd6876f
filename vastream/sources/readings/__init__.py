"""Gauge files, read as batches of `READINGS`, and station lists. See docs/reading-gauges.md."""

from vastream.sources.readings.format import ReadingFormat
from vastream.sources.readings.reader import read_readings
from vastream.sources.readings.stations import read_stations

__all__ = ["ReadingFormat", "read_readings", "read_stations"]
