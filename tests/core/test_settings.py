from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError

from vastream.core.errors import InputError
from vastream.events.settings import EventSettings
from vastream.rivers.settings import RiverSettings

DEFAULTS = EventSettings()
BOUNDED = [each for each in DEFAULTS.describe() if each.low is not None]


def refusal(changes):
    with pytest.raises(InputError) as caught:
        DEFAULTS.changed(changes)
    return str(caught.value)


def test_values_given_as_text_get_their_types():
    changed = DEFAULTS.changed({"window": "1h30m", "burst.min_ratio": "2.5", "text.stop_words": " a, b ,,"})
    assert changed.window == timedelta(minutes=90)
    assert (changed.burst.min_ratio, changed.text.stop_words) == (2.5, ("a", "b"))


def test_change_touches_its_own_key_alone():
    assert DEFAULTS.differences(DEFAULTS.changed({"event.min_posts": 9})) == {"event.min_posts": (5, 9)}


def test_settings_are_frozen():
    with pytest.raises(ValidationError):
        DEFAULTS.burst.min_ratio = 2


def test_described_values_give_the_same_settings_back():
    changed = DEFAULTS.changed({"window": "36h", "lateness": "0s", "text.sources": "a.csv,b.csv"})
    assert DEFAULTS.changed({each.key: each.value for each in changed.describe()}) == changed
    assert DEFAULTS.changed(dict(changed.table().select("key", "value").rows())) == changed


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("burst.min_ration", "Did you mean burst.min_ratio?"),
        ("min_posts", "Did you mean burst.min_posts or event.min_posts?"),
        ("windw", "Did you mean window?"),
        ("burst", "burst.min_ratio"),
        ("zzz", "The settings are: window, "),
        ("", "The settings are: window, "),
    ],
)
def test_unknown_key_is_refused_with_a_suggestion(key, hint):
    message = refusal({key: 1})
    assert f'unknown setting "{key}"' in message
    assert hint in message


@pytest.mark.parametrize("setting", BOUNDED, ids=lambda each: each.key)
def test_bounds_are_allowed_and_beyond_them_the_range_is_named(setting):
    DEFAULTS.changed({setting.key: setting.low})
    DEFAULTS.changed({setting.key: setting.high})
    beyond = "9999d" if setting.type is timedelta else setting.high + 1
    cure = f"choose a value from {setting.low} to {setting.high}."
    assert refusal({setting.key: beyond}) == f'setting {setting.key} cannot be "{beyond}": {cure}'


@pytest.mark.parametrize(
    ("key", "value", "cure"),
    [
        ("window", "30", "a number and a unit"),
        ("window", 30, "a number and a unit"),
        ("window", "0s", "from 1s to 366d"),
        ("window", "99999999w" * 5, "a number and a unit"),
        ("burst.min_posts", "2.5", "integer"),
        ("burst.min_ratio", "many", "number"),
        ("burst.min_ratio", "nan", "finite"),
        ("burst.min_ratio", None, "number"),
    ],
)
def test_wrong_value_is_refused_with_its_key_and_the_cure(key, value, cure):
    message = refusal({key: value})
    assert message.startswith(f'setting {key} cannot be "{value}"')
    assert cure in message


@pytest.mark.parametrize(
    ("heading", "defaults", "told_above"),
    [("Events", DEFAULTS, ()), ("Rivers", RiverSettings(), ("lateness", "idle"))],
)
def test_reference_page_lists_the_settings_as_they_are(heading, defaults, told_above):
    rows = [
        f"| `{key}` | {value.replace(',', ', ') or 'none'} | {range_} | {description} |"
        for key, value, range_, description in defaults.table().rows()
        if key not in told_above
    ]
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    listed = [line for line in section.splitlines() if line.startswith("| `")]
    assert listed == rows, "docs/settings.md should have these rows:\n" + "\n".join(rows)
