"""The use cases of rivers: checking files, and inspecting, explaining and refining a stream."""
