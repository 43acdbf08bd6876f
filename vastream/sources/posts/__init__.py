"""Files of posts, read as batches of `POSTS`. docs/reading-posts.md lists the formats."""

from vastream.sources.posts.format import PostFormat
from vastream.sources.posts.reader import read_posts

__all__ = ["PostFormat", "read_posts"]
