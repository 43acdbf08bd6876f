import numpy as np
import pytest

from vastream.sources.simulator import voices
from vastream.sources.simulator.grammar import material
from vastream.sources.simulator.stories import City, Story, Strand


@pytest.mark.parametrize("kind", material("kinds"))
def test_every_kind_says_its_keywords_in_every_language_it_has(kind):
    spoken = [language for language in ("es", "pt", "fr", "de", "ja") if language in material("kinds")[kind]]
    for language in ["en", *spoken]:
        city = City("São Paulo", -23.55, -46.63, "São Paulo", language, frozenset())
        story = Story(kind, (Strand(kind, city, 1),), 0, 4, 1)
        text = voices.story_posts(story, 300, np.random.default_rng(1))["text"].str.join(" ").item().lower()
        assert [word for word in voices.describe(story)[1] if word not in text] == []
        assert set(text).isdisjoint("{}[]|$")


def test_every_campaign_can_be_written_out():
    campaigns = {campaign for beat in range(150) for campaign in voices.campaigns_during(beat, 1)}
    copies = [voices.spam_posts(campaign, 5, np.random.default_rng(1))["text"] for campaign in campaigns]
    assert {texts.n_unique() == 1 for texts in copies} == {True, False}
    assert not any(texts.str.contains("[<>{}]").any() for texts in copies)
