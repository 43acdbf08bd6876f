"""Cut text into words and fold their spellings, alike for posts and for the gazetteer's names.

The gazetteer holds folded names, so build it again after any change here.
"""

import polars as pl

_ALONE = r"\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # no spaces, so each letter stands as a word
_KANA = r"\p{Katakana}\p{Hiragana}"

# A capital starts a new word, which takes #PrayForParis apart.
WORD = "|".join(
    (
        r"\p{Lu}?\p{M}*(?:\p{Ll}\p{M}*)+",
        r"(?:\p{Lu}\p{M}*)+",
        rf"[\p{{Lo}}&&[{_ALONE}]]\p{{M}}*",
        r"[\p{Katakana}ーｰﾞﾟ\u3099\u309a]+",
        r"[\p{Hiragana}\u3099\u309a]+",
        rf"[\p{{Lo}}--[{_ALONE}{_KANA}]][\p{{Lo}}\p{{M}}--[{_ALONE}{_KANA}]]*",
    )
)

_ACCENTS = r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]"
_PLAIN_LETTERS = {"ß": "ss", "ı": "i", "ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ς": "σ"}
# Russian, Ukrainian and Korean decline names: Москва, Москве and Москвы are one.
_CASE_ENDING = r"([а-яіє]{3}|[가-힣]{2})(?:ая|ои|ом|ую|ии|ия|ию|[аеиіуыьюя]|에서|에|의)$"


def fold(words: pl.Expr) -> pl.Expr:
    """Single words without their case, accents and case endings."""
    return (
        words.str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(_ACCENTS, "")
        .str.normalize("NFC")
        .str.replace_many(_PLAIN_LETTERS)
        .str.replace(_CASE_ENDING, "${1}")
    )


def fold_name(names: pl.Expr) -> pl.Expr:
    """Whole names as the gazetteer holds them: folded words with one space between."""
    return names.str.extract_all(WORD).list.eval(fold(pl.element())).list.join(" ")
