import json
from datetime import UTC, datetime

import pytest

X_TIME = "Wed Oct 10 20:19:24 +0000 2018"
ISO = "2018-10-10T20:19:24.000Z"
TIME = datetime(2018, 10, 10, 20, 19, 24, tzinfo=UTC)


def tweet(id, text="plain", **more):
    user = {
        "screen_name": f"user{id}",
        "description": "a bio",
        "created_at": "Mon Jan 01 00:00:00 +0000 2007",
    }
    return {"created_at": X_TIME, "id": id, "id_str": str(id), "text": text, "user": user, "geo": None} | more


def toot(id, content, **more):
    return {"id": id, "created_at": ISO, "content": content, "account": {"acct": f"a{id}@b.c"}} | more


def commit(rkey, collection="app.bsky.feed.post", operation="create", **record):
    change = {"operation": operation, "collection": collection, "rkey": rkey, "record": record}
    return {"did": "did:plc:a", "time_us": 1539202764000000, "kind": "commit", "commit": change}


PAGE = {
    "data": [
        {"id": "1", "created_at": ISO, "text": "a &amp; b", "author_id": "7", "geo": {"place_id": "p"}},
        {"id": "2", "created_at": ISO, "text": "cut…", "note_tweet": {"text": "long"}, "author_id": "8"},
        {
            "id": "3",
            "created_at": ISO,
            "text": "RT @x: cut…",
            "referenced_tweets": [{"type": "retweeted", "id": "9"}],
            "geo": {"coordinates": {"type": "Point", "coordinates": [2.35, 48.85]}},
        },
        {"id": "4", "created_at": ISO, "text": "mine", "referenced_tweets": [{"type": "quoted", "id": "9"}]},
    ],
    "includes": {
        "users": [{"id": "7", "username": "ann"}],
        "tweets": [{"id": "9", "created_at": ISO, "text": "the whole"}],
        "places": [{"id": "p", "geo": {"bbox": [-74.5, 40.0, -73.5, 41.0]}}],
    },
    "meta": {"result_count": 4},
}
PAGE_POSTS = [
    ("1", TIME, "a & b", "ann", 40.5, -74.0),
    ("2", TIME, "long", "8", None, None),
    ("3", TIME, "the whole", None, 48.85, 2.35),
    ("4", TIME, "mine", None, None, None),
]


def test_x_v1_gives_whole_texts_and_passes_over_notices(read):
    original = tweet(9, "cut…", extended_tweet={"full_text": "the whole"})
    posts, rejected = read(
        [
            {"delete": {"status": {"id": 5, "id_str": "5"}}},
            tweet(1, "a &amp;lt; b &gt; c"),
            {"limit": {"track": 12}},
            tweet(2, "RT @x: cut…", retweeted_status=original),
        ]
    )
    assert posts.select("id", "time", "text", "author").rows() == [
        ("1", TIME, "a &lt; b > c", "user1"),
        ("2", TIME, "the whole", "user2"),
    ]
    assert rejected.is_empty()


def test_x_v1_positions_come_in_either_order_or_from_a_small_place(read):
    def place(size):
        return {
            "bounding_box": {
                "coordinates": [[[2, 48], [2, 48 + size], [2 + size, 48 + size], [2 + size, 48]]]
            }
        }

    posts, _ = read(
        [
            tweet(1, coordinates={"coordinates": [2.35, 48.85]}),
            tweet(2, geo={"coordinates": [48.85, 2.35]}),
            tweet(3, place=place(1)),
            tweet(4, place=place(10)),
        ]
    )
    assert posts.select("lat", "lon").rows() == [(48.85, 2.35), (48.85, 2.35), (48.5, 2.5), (None, None)]


def test_x_v1_search_answer_is_unwrapped(read):
    posts, _ = read(json.dumps({"statuses": [tweet(1), tweet(2)], "search_metadata": {"count": 2}}, indent=2))
    assert posts["author"].to_list() == ["user1", "user2"]


def test_x_archive_begins_with_an_assignment(read):
    tweets = [{"tweet": {"id_str": "1", "created_at": X_TIME, "full_text": "a &amp; b"}}]
    posts, _ = read("window.YTD.tweets.part0 = " + json.dumps(tweets, indent=2), "tweets.js")
    assert posts.select("id", "time", "text").rows() == [("1", TIME, "a & b")]


@pytest.mark.parametrize(
    "content", [[PAGE], [PAGE, {"meta": {"result_count": 0}}], json.dumps(PAGE, indent=2), json.dumps([PAGE])]
)
def test_x_v2_page_is_joined_with_its_includes(read, content):
    posts, rejected = read(content)
    assert posts.drop("source").rows() == PAGE_POSTS
    assert rejected.is_empty()


def test_x_v2_single_posts_and_pages_may_share_a_file(read):
    singles = [{"data": post, "includes": PAGE["includes"]} for post in PAGE["data"]]
    assert read(singles)[0].drop("source").rows() == PAGE_POSTS
    assert read([singles[0], PAGE, singles[1]])[0]["id"].to_list() == ["1", "1", "2", "3", "4", "2"]


def test_broken_page_is_set_aside_and_the_others_are_read(read):
    posts, rejected = read([PAGE, json.dumps(PAGE).replace('"data": [', '"data": [[', 1), PAGE])
    assert posts.drop("source").rows() == PAGE_POSTS * 2
    assert rejected.select("line", "reason").rows() == [(2, "broken JSON")]


@pytest.mark.parametrize(
    "content", ['{"meta": {"result_count": 0}}', '{"data": []}', [{"limit": {"track": 1}}]]
)
def test_answer_without_posts_is_empty(read, content):
    assert [frame.height for frame in read(content)] == [0, 0]


def test_mastodon_html_becomes_text_and_a_boost_gets_the_original(read):
    content = '<p>one<br />two &amp;amp; &lt;b&gt; &eacute;</p><p><a href="u">#<span>flood</span></a></p>'
    posts, _ = read([toot("1", content), toot("2", "", reblog=toot("9", "<p>original</p>"))])
    assert posts.select("id", "time", "text", "author").rows() == [
        ("1", TIME, "one\ntwo &amp; <b> é\n\n#flood", "a1@b.c"),
        ("2", TIME, "original", "a2@b.c"),
    ]


def test_jetstream_keeps_new_posts_at_the_servers_time(read):
    likes = [commit("l", "app.bsky.feed.like")] * 200
    identity = {"did": "did:plc:a", "time_us": 1, "kind": "identity"}
    post = commit("k", text="a &amp; b", createdAt="1999-01-01T00:00:00Z")
    posts, rejected = read([*likes, identity, post, commit("k", operation="delete"), *likes])
    assert posts.select("id", "time", "text", "author").rows() == [
        ("at://did:plc:a/app.bsky.feed.post/k", TIME, "a &amp; b", "did:plc:a")
    ]
    assert rejected.is_empty()


def test_bluesky_feed_gives_a_repost_its_own_id_time_and_author(read):
    post = {"uri": "at://a/1", "author": {"handle": "ann"}, "record": {"text": "hi"}, "indexedAt": ISO}
    reason = {"by": {"handle": "bob"}, "indexedAt": "2018-10-11T20:19:24Z"}
    posts, _ = read(json.dumps({"feed": [{"post": post}, {"post": post, "reason": reason}], "cursor": "c"}))
    assert posts.select("id", "time", "text", "author").rows() == [
        ("at://a/1", TIME, "hi", "ann"),
        ("at://a/1#repost-by-bob", TIME.replace(day=11), "hi", "bob"),
    ]


def test_platforms_may_be_joined_in_one_file(read):
    plain = {"id": "4", "time": ISO, "text": "d &amp;"}
    posts, rejected = read([tweet(1, "a"), toot("2", "<p>b</p>"), commit("3", text="c"), plain])
    assert posts["text"].to_list() == ["a", "b", "c", "d &amp;"]
    assert rejected.is_empty()


def test_named_column_overrides_a_platforms(read):
    assert read([tweet(1)], text_column="user.description")[0]["text"].to_list() == ["a bio"]
