"""Sessions and API tokens: random secrets that stand for a user. Only their digests are kept."""

from datetime import datetime, timedelta
from hashlib import sha256
from secrets import token_urlsafe

from vastream.core.errors import InputError
from vastream.core.roles import Role
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.stores.register import Register, transaction
from vastream.tasks.team.users import USERS, User

SESSION_LASTS = timedelta(days=30)
KEPT_SESSIONS, MAX_TOKENS, MAX_LABEL = 5_000, 50, 80


class Pass(Document):
    digest: str
    user: str
    # It counts only while this is so: for a session the user's password, and for a token the user.
    seal: str
    # The most that it may do. The user's own role of the moment limits it too.
    role: Role
    label: str = ""
    created: datetime

    @property
    def id(self) -> str:
        return self.digest[:12]


_SESSIONS, _TOKENS = Register("session", Pass), Register("token", Pass)


def start_session(user: User) -> str:
    secret = token_urlsafe(32)
    with transaction():
        made = Pass(
            digest=_digest(secret), user=user.name, seal=_digest(user.hash), role=Role.admin, created=now()
        )
        _SESSIONS.put(made.digest, made)
        _SESSIONS.trim(KEPT_SESSIONS)
    return secret


def end_session(secret: str) -> None:
    _SESSIONS.remove(_digest(secret))


def in_session(secret: str) -> User | None:
    if (found := _SESSIONS.get(_digest(secret))) and (user := USERS.get(found.user)):
        return user if found.seal == _digest(user.hash) and now() - found.created < SESSION_LASTS else None
    return None


def add_token(user: User, label: str, role: Role | None = None) -> str:
    """The secret, which cannot be shown again."""
    if not 0 < len(label := label.strip()) <= MAX_LABEL or not label.isprintable():
        raise InputError(f"say what the token is for, in up to {MAX_LABEL} characters.")
    if not user.role.covers(role := role or user.role):
        raise InputError(f"{user.name} is a {user.role}, and a token cannot do more than its user.")
    secret = f"vas_{token_urlsafe(32)}"
    made = Pass(
        digest=_digest(secret), user=user.name, seal=str(user.added), role=role, label=label, created=now()
    )
    with transaction():
        if len(tokens(user.name)) >= MAX_TOKENS:
            raise InputError(f"{user.name} has {MAX_TOKENS} tokens, which is the limit. Revoke one.")
        _TOKENS.put(made.digest, made)
    return secret


def tokens(user: str | None = None) -> list[Pass]:
    """Those that count, of one user or of all."""
    seals = {(each.name, str(each.added)) for each in USERS.all() if user in (None, each.name)}
    return [each for each in _TOKENS.all() if (each.user, each.seal) in seals]


def revoke(id: str, user: str | None = None) -> Pass:
    if not (found := next((each for each in tokens(user) if each.id == id), None)):
        raise InputError(f'there is no token "{id[:40]}". See their ids with: vastream token list')
    _TOKENS.remove(found.digest)
    return found


def with_token(secret: str) -> User | None:
    """With the role that the token leaves to the user."""
    if (found := _TOKENS.get(_digest(secret))) and (user := USERS.get(found.user)):
        role = found.role if user.role.covers(found.role) else user.role
        return user.but(role=role) if found.seal == str(user.added) else None
    return None


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
