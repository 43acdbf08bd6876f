"""A Mastodon server's timelines, as docs.joinmastodon.org describes them."""

from tests.feeds.serving import Service, as_json


class Mastodon(Service):
    """Before version 4.3, it cannot look up several posts at once."""

    def __init__(self, version=(4, 3)):
        super().__init__()
        self.version, self.posts = version, {}

    def post(self, id, time, content, tags=(), **more):
        about = {"id": str(id), "created_at": f"{time:%Y-%m-%dT%H:%M:%S}.000Z", "content": content}
        rest = {"account": {"acct": "ana@a.test"}, "reblog": None, "tags": [{"name": each} for each in tags]}
        self.posts = self.posts | {str(id): about | rest | more}

    def delete(self, id):
        self.posts = {key: it for key, it in self.posts.items() if key != str(id)}

    def answer(self, request):
        posts = self.posts
        match request.path.split("/")[1:]:
            case ["api", "v1", "timelines", "public"]:
                return self._timeline(request, posts.values())
            case ["api", "v1", "timelines", "tag", tag]:
                return self._timeline(request, [it for it in posts.values() if {"name": tag} in it["tags"]])
            case ["api", "v1", "statuses"] if self.version >= (4, 3):
                if len(ids := request.lists["id[]"]) > 20:
                    return as_json({"error": "Validation failed"}, 422)
                return as_json([posts[each] for each in ids if each in posts])
            case ["api", "v1", "statuses", id] if id in posts:
                return as_json(posts[id])
        return as_json({"error": "Record not found"}, 404)

    def _timeline(self, request, posts):
        limit, after = min(int(request.query.get("limit", 20)), 40), request.query.get("min_id")
        posts = sorted(posts, key=lambda each: int(each["id"]))
        page = [each for each in posts if int(each["id"]) > int(after)][:limit] if after else posts[-limit:]
        links = {"Link": f'<{self.link(request, max_id=page[0]["id"])}>; rel="next"'} if page else {}
        return as_json(page[::-1], headers=links)
