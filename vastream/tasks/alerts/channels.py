"""Where notices go: a webhook, Slack or e-mail."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from vastream.engines.cursor import Document
from vastream.sources.calling import checked_address, host_of
from vastream.stores.register import Register

MAX_RECIPIENTS = 20
_MAILBOX = re.compile(r"[\w!#$%&'*+/^`{|}~=-]+(\.[\w!#$%&'*+/^`{|}~=-]+)*@[\w-]+(\.[\w-]+)*", re.ASCII)


class Channel(Document):
    name: str = ""
    kind: Literal["webhook", "slack", "email"]
    # A web address, which is a secret, or e-mail addresses with commas between.
    address: str = Field(max_length=2_000, repr=False)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.kind != "email":
            checked_address(self.address, "https", "http")
        elif len(self.recipients) > MAX_RECIPIENTS or not all(map(_MAILBOX.fullmatch, self.recipients)):
            raise ValueError(f"write up to {MAX_RECIPIENTS} addresses, as ana@example.org,bo@example.org")
        return self

    @property
    def recipients(self) -> list[str]:
        return [each.strip() for each in self.address.split(",")]

    @property
    def shown(self) -> str:
        return ", ".join(self.recipients) if self.kind == "email" else host_of(self.address)


CHANNELS = Register("channel", Channel)
