# /// script
# requires-python = ">=3.11"
# dependencies = ["vastream", "wordfreq==3.1.1"]
#
# [tool.uv.sources]
# vastream = { path = "..", editable = true }
# ///
"""Rebuild vastream/events/lexicon.parquet from wordfreq's frequencies: `uv run infra/build_lexicon.py`."""

from importlib import import_module

import polars as pl

from vastream.events.lexicon import LEXICON_FILE, RAREST
from vastream.events.words import split_words

LANGUAGES = (
    *("ar", "bn", "ca", "cs", "de", "el", "en", "es", "fa", "fil", "fr", "he", "hi", "id"),
    *("it", "ja", "ko", "nl", "pl", "pt", "ro", "ru", "sv", "tr", "uk", "ur", "vi", "zh"),
)


def frequencies(language: str) -> pl.DataFrame:
    # Only this script needs wordfreq, so mypy would not find it.
    listed = import_module("wordfreq").get_frequency_dict(language, "small")
    frequency = pl.Series(list(listed.values()))
    words = split_words(pl.Series(list(listed)))
    return (
        words.with_columns(frequency=frequency.gather(words["row"]))
        .group_by("word")
        .agg(pl.col("frequency").sum())
        .filter(pl.col("frequency") > RAREST)
        # Two digits are all that the source has, and they compress well.
        .select("word", language=pl.lit(language), frequency=pl.col("frequency").round_sig_figs(2))
    )


if __name__ == "__main__":
    lexicon = pl.concat(map(frequencies, LANGUAGES)).sort("language", "word")
    lexicon.write_parquet(LEXICON_FILE, compression_level=19, statistics=False)
    print(f"{lexicon.height:,} words in {len(LANGUAGES)} languages")
