import numpy as np
import pytest

from vastream.sources.simulator.grammar import Grammar


def test_texts_are_exactly_those_of_the_grammar():
    grammar = Grammar({"post": "[a|b[c|]] {tail}\n[|]", "tail": "é|{end}{end}", "end": "!"})
    texts = grammar.expand("post", 500, np.random.default_rng(1))
    assert set(texts) == {"", "a é", "b é", "bc é", "a !!", "b !!", "bc !!"}


@pytest.mark.parametrize(("ranked", "ratio"), [((), 1), (("word",), 6.6)])
def test_only_ranked_rules_favour_their_first_alternatives(ranked, ratio):
    grammar = Grammar({"word": "|".join(map(str, range(21)))}, ranked)
    counts = np.bincount(grammar.expand("word", 100_000, np.random.default_rng(1)).cast(int))
    assert counts[0] / counts[20] == pytest.approx(ratio, rel=0.1)
