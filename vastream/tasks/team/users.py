"""The people who may sign in."""

import re
from datetime import datetime
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from vastream.core.errors import InputError
from vastream.core.roles import Role
from vastream.core.wording import suggestion
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.stores.register import Register, transaction

MIN_PASSWORD, MAX_PASSWORD = 10, 1_000
_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")


class User(Document):
    name: str
    role: Role
    # Salted, by scrypt.
    hash: str
    # Tells a user from an earlier one of that name.
    added: datetime


USERS = Register("user", User)


def add(name: str, role: Role, password: str) -> User:
    if not _NAME.fullmatch(name := name.strip().lower()):
        raise InputError(f'"{name[:80]}" cannot name a user. Use up to 64 letters, digits and . _ @ -')
    user = User(name=name, role=role, hash=_hashed(password), added=now())
    with transaction():
        if USERS.get(name):
            raise InputError(f'there is a user "{name}" already.')
        if role != Role.admin and not USERS.count():
            raise InputError("the first user has to be an admin, since everyone then has to sign in.")
        USERS.put(name, user)
    return user


def find(name: str) -> User:
    if found := USERS.get(name.strip().lower()):
        return found
    known = [each.name for each in USERS.all()]
    raise InputError(f'there is no user "{name[:80]}". {suggestion(name, known, "user")}')


def set_role(name: str, role: Role) -> None:
    with transaction():
        USERS.put((user := find(name)).name, user.but(role=role))
        _require_an_admin()


def set_password(name: str, password: str) -> None:
    """This signs the user out everywhere."""
    hashed = _hashed(password)
    with transaction():
        USERS.put((user := find(name)).name, user.but(hash=hashed))


def remove(name: str) -> None:
    with transaction():
        USERS.remove(find(name).name)
        _require_an_admin()


def with_password(name: str, password: str) -> User | None:
    """It takes as long for a name that is no user's."""
    user = USERS.get(name.strip().lower())
    is_right = check_password_hash(user.hash if user else _nobodys(), _encodable(password[:MAX_PASSWORD]))
    return user if is_right else None


def _require_an_admin() -> None:
    """Without any user, a server on loopback would be open to all."""
    if not any(each.role == Role.admin for each in USERS.all()):
        raise InputError("this is the last admin. Make another one first.")


def _hashed(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError(f"a password has from {MIN_PASSWORD} to {MAX_PASSWORD:,} characters.")
    return generate_password_hash(_encodable(password), "scrypt")


def _encodable(password: str) -> str:
    return password.encode(errors="replace").decode()


@cache
def _nobodys() -> str:
    return generate_password_hash("", "scrypt")
