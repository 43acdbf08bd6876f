"""One user of each role, named after it."""

from functools import cache

from vastream.core.roles import Role
from vastream.engines.stream import now
from vastream.tasks.team import users

PASSWORD = "correct horse ☃"
_hash = cache(lambda: users._hashed(PASSWORD))


def add_everyone():
    for role in Role:
        users.USERS.put(role, users.User(name=role, role=role, hash=_hash(), added=now()))


def signed_in(client, name, password=PASSWORD, **options):
    return client.post("/sign-in", data={"name": name, "password": password}, **options)
