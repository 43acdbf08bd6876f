"""Finds the posts in a block: inside pages or not, and by a platform's layout or by usual names."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from vastream.sources.files.block import Block
from vastream.sources.files.delimited import DelimitedBlock
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.posts.layout import Layout
from vastream.sources.posts.platforms import is_x_page, platform_layout
from vastream.sources.posts.usual_names import named_columns, usual_layout

# Keys under which services list posts. Another key will do where the object around it is no post itself.
_LIST_KEYS = (
    "data",
    "statuses",
    "posts",
    "tweets",
    "feed",
    "results",
    "items",
    "records",
    "features",
    "messages",
)
_MAX_LISTS_TRIED = 20


def find_posts(block: Block, named: Mapping[str, str]) -> Iterator[tuple[Block, Layout]]:
    """The block with its layout; or, for pages, the posts in them and then the records that are not pages."""
    layout = _layout(block, named, None)
    if isinstance(block, JsonBlock):
        is_post = {"time", "text"} <= set(layout.roles)
        lists = [column for column in block.lists() if not is_post or column in _LIST_KEYS]
        lists.sort(key=lambda column: (column not in _LIST_KEYS, column.count(".")))
        if not is_post and is_x_page(block.columns()) and "data" not in lists:
            lists = ["data"]
        listed = []
        for column in lists[:_MAX_LISTS_TRIED]:
            posts = block.elements(column)
            listed.append((column, posts, _layout(posts, named, block)))
            if {"time", "text"} <= set(listed[-1][2].roles):
                yield from _from_pages(block, *listed[-1])
                return
        if (
            listed
            and not is_post
            and "text" not in layout.roles
            and (len(block.lines) == 1 or listed[0][0] in _LIST_KEYS)
        ):
            yield from _from_pages(block, *listed[0])
            return
    yield block, layout


def _from_pages(
    pages: JsonBlock, column: str, posts: JsonBlock, layout: Layout
) -> Iterator[tuple[Block, Layout]]:
    yield posts, layout
    # X answers with no list at all when it has nothing to list.
    empty = (
        pl.col(column).str.starts_with("[")
        | pl.col("meta.result_count").eq("0")
        | pl.col("errors").is_not_null()
    )
    yield pages, Layout({"other": empty})


def _layout(block: Block, named: Mapping[str, str], page: JsonBlock | None) -> Layout:
    found = named_columns(block, named)
    # Text in a CSV file is kept as it is, whichever program wrote the header.
    platform = None if isinstance(block, DelimitedBlock) else platform_layout(block, page)
    layout = platform or usual_layout(block, found)
    roles = {role: each for role, each in layout.roles.items() if role in found or role not in named}
    if platform:
        roles |= {role: pl.col(column) for role, column in found.items()}
    return replace(layout, roles=roles)
