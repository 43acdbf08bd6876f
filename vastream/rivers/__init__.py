"""River gauges: what they measure, and which of their readings are faults."""
