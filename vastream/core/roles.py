"""What a user may do. Each role may do all that those before it may."""

from enum import StrEnum


class Role(StrEnum):
    viewer = "viewer"
    analyst = "analyst"
    admin = "admin"

    def covers(self, needed: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(needed)
