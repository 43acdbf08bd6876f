"""What the browser tests do to a page."""

from contextlib import suppress
from itertools import combinations
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Error, expect


def parameter(page, name):
    return parse_qs(urlsplit(page.url).query).get(name, [""])[0]


def click_mark(page, mark):
    """Plotly covers its marks with a layer that finds them by position."""
    # A chart may still be taking its size, so aim again until the mark answers.
    for attempt in range(60):
        with suppress(AssertionError, Error):
            mark.evaluate("mark => mark.closest('.card').scrollIntoView({block: 'center'})")
            page.mouse.move(*_middle(mark, attempt % 2))
            expect(page.locator(".hovertext").first).to_be_visible(timeout=1_000)
            page.mouse.click(*_middle(mark, 0))
            return
    raise AssertionError("the mark shows no tip")


def _middle(mark, nudge):
    box = mark.bounding_box()
    # On a log scale a bar runs on far below the chart.
    return box["x"] + box["width"] / 2, box["y"] + min(box["height"] / 2, 12) + nudge


def point_at(page, card, x, y):
    """The position in the window of a point of a chart's first axes."""
    page.locator(f"#{card}").evaluate("card => card.scrollIntoView({block: 'center'})")
    axes = "plot._fullLayout.xaxis, plot._fullLayout.yaxis, plot.getBoundingClientRect()"
    place = f"[box.x + across._offset + across.d2p({x!r}), box.y + up._offset + up.d2p({y!r})]"
    return plotted(page, card, f"((across, up, box) => {place})({axes})")


def drag(page, first, *others):
    page.mouse.move(*first)
    page.mouse.down()
    for each in others:
        page.mouse.move(*each, steps=8)
    page.mouse.up()


def plotted(page, card, expression):
    """An expression over `plot`, the Plotly element of a card, once it gives something."""
    return _awaited(
        page, "plot", f"document.querySelector('#{card} .js-plotly-plot')", f"plot.data && {expression}"
    )


def keywords(page, expression):
    """An expression over `graph`, the force layout, once it gives something."""
    return _awaited(page, "graph", "document.getElementById('keywords')?._cyreg?.cy", expression)


def _awaited(page, name, found, expression):
    script = f"() => {{ const {name} = {found}; return {name} && {expression} }}"
    return page.wait_for_function(script).json_value()


def names_apart(page, names):
    """How many of a map's names show, once they are placed. None may lie on another."""
    page.wait_for_function("names => document.querySelector(names)?.style.translate", arg=names)
    boxes = [each.bounding_box() for each in page.locator(f"{names}:visible").all()]
    sides = (("x", "width"), ("y", "height"))
    for one, other in combinations(boxes, 2):
        assert any(
            a[at] + a[size] <= b[at] + 1 for at, size in sides for a, b in ((one, other), (other, one))
        )
    return len(boxes)


def choose(page, label, option):
    page.locator(f"input[aria-label='{label}']").click()
    page.get_by_role("option", name=option, exact=True).click()


def phase(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    expect(page.locator(f".board[id$=-{name.lower()}]")).to_be_visible()


def downloaded(page, card):
    with page.expect_download() as download:
        page.locator(f"#{card} a.download").click()
    return download.value.path().read_text(encoding="utf-8-sig")


def approve(page, why="", **waiting):
    expect(page.get_by_role("button", name="Approve")).to_be_visible(**waiting)
    page.locator(".decision").get_by_label("Your name").fill("Ada")
    page.locator(".decision").get_by_label("Why").fill(why)
    page.get_by_role("button", name="Approve").click()


def replay(page, group, label, value):
    field = page.locator("#settings").get_by_label(label, exact=True).first
    heading = page.locator("#settings").get_by_role("button", name=group, exact=True)
    if heading.get_attribute("aria-expanded") == "false":
        heading.click()
    field.fill(value)
    field.press("Tab")
    page.get_by_role("button", name="Replay as a new version").click()


def visit(page, address):
    """As Back does, without loading the app again."""
    page.evaluate(
        "to => { history.pushState(null, '', to); dispatchEvent(new PopStateEvent('popstate')) }", address
    )
