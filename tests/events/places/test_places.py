"""Places found for made-up posts."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vastream.events.places import gather_clues, locate

SCHEMA = {"event": pl.Int64, "text": pl.String, "lat": pl.Float64, "lon": pl.Float64}


def posts(texts, geotags=(), event=1):
    rows = [(event, text, None, None) for text in texts] + [(event, "wow", *at) for at in geotags]
    return pl.DataFrame(rows, schema=SCHEMA, orient="row")


def place(texts, geotags=()):
    found = locate(gather_clues(posts(texts, geotags)))
    return found.row(0, named=True) if found.height else None


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Building collapse in Savar", "Savar, Bangladesh"),
        ("Terremoto, crolli ad Amatrice nel Lazio", "Amatrice, Italy"),
        ("Взрыв метеорита в Челябинске", "Chelyabinsk, Russia"),
        ("熊本で大きな地震", "Kumamoto, Japan"),
        ("Descarrila un tren en Santiago de Compostela", "Santiago de Compostela, Spain"),
        ("enchente em sao paulo", "São Paulo, Brazil"),
        ("Malakas na lindol sa Bohol", "Bohol, Philippines"),
        ("#PrayForParis", "Paris, France"),
        ("#parisattack what an attack", "Paris, France"),
        ("Truck attack in Nice, France", "Nice, France"),
        ("Tornado in Paris, Texas", "Paris, United States"),
        ("Explosion in West, Texas", "West, United States"),
        ("Fire in London, Ontario", "London, Canada"),
        ("Fire in London", "London, United Kingdom"),
        ("Shooting at LAX", "Los Angeles, United States"),
        ("Earthquake in Nepal", "Nepal"),
    ],
)
def test_a_place_named_often_is_found(text, title):
    assert place([text] * 10)["place"] == title


@pytest.mark.parametrize(
    "texts",
    [
        ["nice day for reading on my mobile", "Nice one", "Para ti"] * 10,
        ["Fans in Tokyo", "Fans in Madrid", "Fans in Chicago"] * 10,
        ["so tired"] * 100 + ["Lunch in Berlin"] * 3,
        ["@london https://example.com/london"] * 10,
        [None, "", "#"],
        [],
    ],
)
def test_no_clear_place_is_unknown(texts):
    assert place(texts) is None


def test_a_large_country_is_less_sure_than_a_town_in_it():
    country = place(["Meteor in Russia"] * 20)
    town = place(["Meteor in Russia"] * 15 + ["Meteor in Chelyabinsk"] * 5)
    assert (country["place"], town["place"]) == ("Russia", "Chelyabinsk, Russia")
    assert country["place_confidence"] < town["place_confidence"] / 2


def test_agreeing_geotags_beat_the_text_and_their_outliers():
    found = place(["Like in Paris"] * 5, [(51.0, -114.1)] * 10 + [(-33.9, 151.2)])
    assert (found["lat"], found["lon"], found["place"]) == (51.0, -114.1, "Calgary, Canada")


def test_a_few_far_geotags_do_not_beat_the_text():
    assert (
        place(["Quake in Kathmandu"] * 40, [(51.5, -0.1)] * 3 + [(40.7, -74)])["place"] == "Kathmandu, Nepal"
    )


def test_geotags_agree_across_the_date_line():
    assert abs(place([], [(-16.8, 179.9), (-16.8, -179.9)] * 3)["lon"]) == 180


def test_impossible_geotags_are_ignored():
    assert place([], [(0, 0), (95, 10), (float("nan"), 10)] * 5) is None


def test_faded_clues_keep_the_place_and_unknown_ones_are_ignored():
    old = gather_clues(posts(["Flood in Calgary"] * 20)).with_columns(pl.col("weight") * 0.8)
    odd = pl.DataFrame({"event": [1] * 4, "clue": ["plain:zzqqzz", "cell:x", "other", ""], "weight": 50.0})
    clues = pl.concat([old, odd, gather_clues(posts(["still cleaning up"] * 20))])
    assert locate(clues)["place"].to_list() == ["Calgary, Canada"]


MIXED = pl.concat(
    [posts(["Fire in New", "York is calm", "#limaquake quake in Lima"] * 3), posts([], [(48.9, 2.3)] * 4, 2)]
)


@given(st.permutations(range(MIXED.height)))
def test_the_order_of_rows_does_not_matter(order):
    clues = gather_clues(MIXED[order])
    assert clues.equals(gather_clues(MIXED))
    assert locate(clues.reverse()).equals(locate(clues))
