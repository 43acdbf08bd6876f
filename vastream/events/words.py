"""What counts as a word, in any language."""

import html

import polars as pl

MAX_WORD_LENGTH = 40

_NOT_WORDS = "|".join(
    (
        r"(?i:https?:|www\.|\b[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,6}/)[!-~]*",  # links
        r"[a-zA-Z0-9_.+-]*@[a-zA-Z0-9_.@-]+",  # mentions and addresses
        r"[a-zA-Z]+…\s?$",  # what was left of a word when a repost was cut
    )
)
# Only marks that writers often leave out: those of Indic scripts and of kana tell words apart.
_ACCENTS = r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u00ad\u200b-\u200f\ufe00-\ufe0f\u20e3]"
_PLAIN_LETTERS = {"ß": "ss", "ı": "i", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ς": "σ"}
_HAN = r"\p{Han}"
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}ー"
# Hiragana is left out: it mostly writes grammar.
_SPACED = rf"[\p{{L}}\p{{M}}\p{{Nd}}--[{_HAN}{_SOUTHEAST_ASIAN}{_KATAKANA}\p{{Hiragana}}]]"
_WORD = rf"[{_HAN}]+|[{_SOUTHEAST_ASIAN}]+|[{_KATAKANA}]+|{_SPACED}+"


def split_words(texts: pl.Series) -> pl.DataFrame:
    """The words of each text, as (`row`, `word`): lower case, without accents, links, mentions or numbers.

    A hashtag gives itself and its capitalised parts. Scripts without spaces give overlapping pieces.

    >>> split_words(pl.Series(["Séisme à #SanJosé: 7.6 @usgs https://t.co/x", "東京都"]))["word"].to_list()
    ['seisme', 'sanjose', 'san', 'jose', '東京', '京都']
    """
    rows = texts.rename("text").to_frame().with_row_index("row")
    # Most distinct pieces are a link, a mention or one ASCII word, and need none of the costly rules.
    rows = rows.filter(~pl.col("text").str.contains(r"^(?:https?:[!-~]*|@[a-zA-Z0-9_]+[:,]?) ?$"))
    plain = rows["text"].str.contains(r"""^["'(]?(?:#?[a-zA-Z][a-z]*|[A-Z]+)[.,:;!?"')]* ?$""")
    trimmed = pl.col("text").str.strip_chars("\"'(#.,:;!?) ").str.to_lowercase()
    words = rows.filter(plain).select("row", word=trimmed)
    if not plain.all():
        words = pl.concat([words, _split(rows.filter(~plain))])
    word = pl.col("word")
    return words.filter(word.str.len_chars().is_between(2, MAX_WORD_LENGTH), word.str.contains(r"\D"))


def _split(rows: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    rows = rows.with_columns(_unescape(rows["text"]).str.replace_all(_NOT_WORDS, " "))
    tag_parts = rows.filter(text.str.contains(r"#\w*\p{Ll}\p{Lu}")).with_columns(
        text.str.extract_all(r"#\w+").list.join(" ").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    )
    words = (
        pl.concat([rows, tag_parts])
        .select("row", word=_fold(text).str.extract_all(_WORD))
        .explode("word")
        .drop_nulls()
    )
    return _pieces(_pieces(words, _HAN, 2), _SOUTHEAST_ASIAN, 4)


def _unescape(texts: pl.Series) -> pl.Series:
    escaped = texts.str.contains(r"&#?\w+;").arg_true()
    if escaped.is_empty():
        return texts
    return texts.clone().scatter(escaped, [html.unescape(html.unescape(text)) for text in texts[escaped]])


def _fold(text: pl.Expr) -> pl.Expr:
    bare = text.str.normalize("NFKD").str.to_lowercase().str.replace_all(_ACCENTS, "")
    return bare.str.replace_many(_PLAIN_LETTERS).str.normalize("NFC")


def _pieces(words: pl.DataFrame, script: str, size: int) -> pl.DataFrame:
    word = pl.col("word")
    runs = words["word"].str.contains(f"^[{script}]")
    if not runs.any():
        return words
    starts = pl.int_ranges((word.str.len_chars().cast(pl.Int64) - size + 1).clip(1))
    pieces = words.filter(runs).with_columns(start=starts).explode("start")
    return pl.concat([words.filter(~runs), pieces.select("row", word.str.slice("start", size))])
