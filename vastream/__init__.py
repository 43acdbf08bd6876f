"""Visual analytics for fast data streams: inspect, explain, refine."""
