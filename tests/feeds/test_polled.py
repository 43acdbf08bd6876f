"""What is particular to RSS, Atom, JSON Feed and JSON addresses."""

import json
from dataclasses import replace

import pytest

from tests.feeds.following import added, ago, archived, polled, reasons
from tests.feeds.serving import Answer
from tests.feeds.site import Site
from vastream.sources.feeds import polled as polling

RSS = """<?xml version="1.0" encoding="{}"?><rss version="2.0"><channel><title>News</title><item>
<title>Crue à Orléans</title><link>https://a.test/1</link><pubDate>Mon, 04 Mar 2024 18:30:00 +0100</pubDate>
<description><![CDATA[<p>Loire &amp; Loiret</p><script>alert(1)</script>]]></description>
</item></channel></rss>"""


@pytest.mark.parametrize(
    ("declared", "used"), [("utf-8", "utf-8-sig"), ("iso-8859-1",) * 2, ("utf-16",) * 2, ("utf-8", "cp1252")]
)
def test_an_item_is_its_title_and_summary_as_text(declared, used):
    with Site(body=RSS.format(declared).encode(used)) as site:
        polled(feed := added("rss", site.address))
    ((id, time, text),) = archived(feed).select("id", "time", "text").rows()
    assert (id, time.isoformat()) == ("https://a.test/1", "2024-03-04T17:30:00+00:00")
    assert text.split() == ["Crue", "à", "Orléans", "Loire", "&", "Loiret"]


def test_a_whole_feed_with_sloppy_xml_is_read():
    with Site(body=RSS.format("utf-8").replace("Crue à", "Crue & vent à").encode()) as site:
        polled(feed := added("rss", site.address))
    assert archived(feed)["text"].item().startswith("Crue & vent à")


@pytest.mark.parametrize("rig", ["rss", "json"], indirect=True)
def test_it_asks_only_for_what_has_changed_and_pages_only_to_what_it_knows(rig):
    rig.publish(range(9))
    statuses = []
    rig.server.fault = lambda _, answer: statuses.append(answer.status) or answer
    polled(rig.feed)
    polled(rig.feed)
    rig.publish([9])
    polled(rig.feed)
    assert statuses == [200, 200, 200, 304, 200, 200]
    assert rig.stored() == list(range(10))


def test_a_date_serves_as_well_as_a_tag():
    with Site() as site:
        site.fault = lambda _, it: replace(it, headers={"Last-Modified": "Mon, 04 Mar 2024 17:30:00 GMT"})
        polled(feed := added("rss", f"{site.address}/rss"))
        polled(feed)
    asked = [each.headers["If-Modified-Since"] for each in site.requests]
    assert asked == [None, "Mon, 04 Mar 2024 17:30:00 GMT"]


def test_an_item_without_a_time_keeps_that_of_its_first_sight():
    start = ago()
    with Site() as site:
        feed = added("rss", f"{site.address}/rss")
        for id in ("first", "second"):
            site.publish(id, None, id)
            polled(feed)
    found = archived(feed)
    assert found["text"].to_list() == ["first", "second"]
    assert start <= found["time"][0] < found["time"][1]


@pytest.mark.parametrize("rig", ["atom"], indirect=True)
def test_pages_without_end_are_left_with_a_warning(rig, monkeypatch):
    monkeypatch.setattr(polling, "MAX_PAGES", 2)
    rig.publish(range(9))
    assert "first 2 pages" in polled(rig.feed).warning
    assert rig.stored() == list(range(3, 9))


def test_json_readings_are_mapped_paged_by_header_and_revised():
    def page(request, _):
        if "page" in request.query:
            return Answer(json.dumps([{"at": "2024-03-04 12:00", "q": 100}]).encode())
        return Answer(json.dumps([latest]).encode(), headers={"Link": '<?page=2>; rel="next"'})

    latest = {"at": "2024-03-04 13:00", "q": 200, "tags": []}
    options = {"map": "time=at,discharge=q", "units": "discharge=cfs", "timezone": "America/Chicago"}
    with Site(body=b"") as site:
        site.fault = page
        polled(feed := added("json", site.address, name="weir", pipeline="rivers", token="secret", **options))
        assert [
            (station, time.hour, round(value, 2)) for station, time, _, value, *_ in archived(feed).rows()
        ] == [
            ("weir", 18, 2.83),
            ("weir", 19, 5.66),
        ]
        for records, value in enumerate((300, 200), 3):
            latest["q"] = value
            assert polled(feed).records == records
    assert site.requests[1].headers["Authorization"] == "Bearer secret"


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b'{"count": 0, "items": []}'])
def test_json_with_no_record_is_no_fault(body):
    with Site(body=body) as site:
        progress = polled(added("json", site.address, pipeline="events"))
    assert (progress.error, progress.records, progress.rejected) == ("", 0, 0)


def test_a_lone_record_with_an_empty_list_is_a_record():
    with Site(body=b'{"time": "2024-03-04T12:00:00Z", "ph": 7.1, "alarms": []}') as site:
        polled(feed := added("json", site.address, pipeline="rivers"))
    assert archived(feed)["value"].to_list() == [7.1]


def test_a_bad_record_is_set_aside_once_however_often_it_comes():
    records = [{"id": 1, "time": "2024-03-04T12:00:00Z", "text": "good"}] * 9 + [
        {"time": "soon", "text": "bad"}
    ]
    with Site(body=json.dumps(records).encode()) as site:
        polled(feed := added("json", site.address, pipeline="events"))
        site.body += b"\n"
        polled(feed)
    assert (len(reasons(feed)), archived(feed)["text"].to_list()) == (1, ["good"])


def test_a_wrong_map_is_explained_in_the_feeds_own_terms():
    with Site(body=b'[{"when": "2024-03-04T12:00:00Z", "a": 1}]') as site:
        error = polled(added("json", site.address, pipeline="events")).error
    assert "with --map text=NAME" in error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_that_would_unfold_to_gigabytes_are_refused(encoding):
    declared = f'<!DOCTYPE rss [\n<!ENTITY a "{"a" * 100_000}">\n]>\n<rss'
    text = RSS.format(encoding).replace("<rss", declared).replace("Crue", "&a;" * 100_000)
    with Site(body=text.encode(encoding)) as site:
        assert "entities may unfold" in polled(added("rss", site.address)).error


def test_entities_within_entities_are_not_unfolded():
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">\n' for n in range(12))
    declared = f'<!DOCTYPE rss [\n<!ENTITY e0 "ha">\n{nested}]>\n<rss'
    with Site(body=RSS.format("utf-8").replace("<rss", declared).replace("Crue", "&e12;").encode()) as site:
        polled(feed := added("rss", site.address))
    assert len(archived(feed)["text"].item()) < 100
