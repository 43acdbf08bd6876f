"""What the browser tests do to a page."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect


def parameter(page, name):
    return parse_qs(urlsplit(page.url).query).get(name, [""])[0]


def click_mark(page, mark):
    """Plotly covers its marks with a layer that finds them by position."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    expect(page.locator(".hovertext").first).to_be_visible()
    page.mouse.click(x, y)


def plotted(page, card, expression):
    """An expression over `plot`, the Plotly element of a card, once it gives something."""
    script = f"() => {{ const plot = document.querySelector('#{card} .js-plotly-plot'); return plot?.data && {expression} }}"
    return page.wait_for_function(script).json_value()


def keywords(page, expression):
    """An expression over `graph`, the force layout, once it gives something."""
    script = f"() => {{ const graph = document.getElementById('keywords')?._cyreg?.cy; return graph && {expression} }}"
    return page.wait_for_function(script).json_value()


def choose(page, label, option):
    page.locator(f"input[aria-label='{label}']").click()
    page.get_by_role("option", name=option, exact=True).click()


def phase(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    expect(page.locator(f"#events-{name.lower()}")).to_be_visible()


def downloaded(page, card):
    with page.expect_download() as download:
        page.locator(f"#{card} a.download").click()
    return download.value.path().read_text(encoding="utf-8-sig")
