"""What a file of posts does not say for itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PostFormat:
    """Each field overrides what would be found from the file. Columns of nested JSON are named with dots."""

    id_column: str | None = None
    time_column: str | None = None
    text_column: str | None = None
    author_column: str | None = None
    lat_column: str | None = None
    lon_column: str | None = None
    # For times that name no zone; UTC if None.
    timezone: str | None = None
    # None settles the order from the column, or refuses.
    day_first: bool | None = None
    encoding: str | None = None

    def columns(self) -> dict[str, str]:
        """The columns that were named, by the role that they play."""
        roles = ("id", "time", "text", "author", "lat", "lon")
        return {role: column for role in roles if (column := getattr(self, f"{role}_column"))}
