import re

import pytest
from playwright.sync_api import expect

from tests import news
from tests.browser.steps import click_mark, parameter, plotted
from vastream.tasks.history import results
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.browser


@pytest.fixture
def page(view, news_server):
    opened = view(news_server, "/events?stream=news&phase=explain")
    expect(opened.locator("#checks .meter").first).to_be_visible()
    return opened


@pytest.fixture
def last(news_home):
    return lambda table: results(open_stream("news"), 1, table, news.LAST)


def test_t3_pair_frequencies_lead_to_their_pairs_and_those_to_their_posts(page, last):
    bins = last("pair_bins")
    assert plotted(page, "pair-bins", "plot.data[0].y") == bins["pairs"].to_list()
    click_mark(page, page.locator("#pair-bins .bars").first.locator(".point path").nth(2))
    expect(page.locator("#pairs")).to_contain_text(f"Pairs in {bins['low'][2]}–{bins['high'][2]} originals")

    pair = page.locator("#pairs tbody button").first
    words = pair.inner_text().split(" + ")
    pair.click()
    expect(page.locator("#posts")).to_contain_text(f"with “{words[0]}” and “{words[1]}”")
    assert page.locator("#posts .post").count() >= bins["low"][2]


def test_t4_word_frequencies_stand_against_earlier_windows(page, last):
    words, now, earlier = plotted(page, "changes", "[plot.data[0].y, plot.data[0].x, plot.data[1].x]")
    counts = dict(last("words")["word", "originals"].iter_rows())
    assert now == [counts[word] for word in words]
    assert len(earlier) == len(words)

    click_mark(page, page.locator("#changes .bars").first.locator(".point path").nth(1))
    expect(page.get_by_label("Word", exact=True)).to_have_value(words[1])
    expect(page.locator("#history")).to_contain_text(f"Originals with “{words[1]}”")


def test_each_score_stands_against_its_threshold(page, last):
    checks = last("checks").filter(event_id=last("events")["event_id"][0])
    rows = page.locator("#checks tbody tr")
    expect(rows).to_have_count(checks.height)
    expect(rows.first).to_contain_text(f"✓ {checks['value'][0]:.0f}")
    expect(rows.first).to_contain_text(f"≥ {checks['threshold'][0]:.0f}")


def test_why_names_the_stage_and_offers_the_setting_that_would_let_the_word_pass(page, last):
    page.get_by_label("Word", exact=True).fill("The")
    expect(page.locator(".verdict")).to_contain_text("Dropped at: Stop words")

    steady = last("words").filter(stage="steady").sort("ratio")["word"][-1]
    page.get_by_label("Word", exact=True).fill(steady)
    expect(page.locator(".verdict")).to_contain_text("Dropped at: Burst")
    page.get_by_role("button", name=re.compile("Try rise")).click()
    expect(page.locator(".field.tried input")).to_have_value(parameter(page, "try").partition("=")[2])
