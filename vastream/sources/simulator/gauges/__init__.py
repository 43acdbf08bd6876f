"""Simulated river gauges with a known truth: storms, blooms and sensor faults on a river network."""

from vastream.sources.simulator.gauges.calendar import START, TICK
from vastream.sources.simulator.gauges.simulator import STATUS_TRUTH, TRUTH, GaugeSimulator, demo_gauges

__all__ = ["START", "STATUS_TRUTH", "TICK", "TRUTH", "GaugeSimulator", "demo_gauges"]
