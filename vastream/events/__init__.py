"""Event detection in posts: tokens, bursts, graph, places and evolution."""
