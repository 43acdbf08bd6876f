"""Turns the markup that platforms put into posts back into the text that was typed."""

import html

import polars as pl

_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"


def decode_x_entities(text: pl.Expr) -> pl.Expr:
    """X escapes only a few characters. One pass, so that `&amp;lt;` becomes `&lt;`."""
    return text.str.replace_many({"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"})


def html_to_text(content: pl.Expr) -> pl.Expr:
    """Blocks and breaks part words. Other tags do not: links, mentions and hashtags are cut into spans."""
    text = (
        content.str.replace_all(r"(?i)</p>\s*<p\b[^<>]*>", "\n\n")
        .str.replace_all(r"(?i)(?:</?(?:p|div|li|ul|ol|blockquote|pre|h[1-6])\b[^<>]*>)+|<br\b[^<>]*>", "\n")
        .str.replace_all(r"</?[a-zA-Z][^<>]*>", "")
        .str.strip_chars()
    )
    return text.map_batches(_decode_entities, return_dtype=pl.String)


def _decode_entities(texts: pl.Series) -> pl.Series:
    entities = texts.str.extract_all(_ENTITY).explode().drop_nulls().unique()
    if entities.is_empty():
        return texts
    return texts.str.replace_many({entity: html.unescape(entity) for entity in entities})
