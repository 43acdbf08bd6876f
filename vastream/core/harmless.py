"""Text that a terminal only shows."""

import re

# What a terminal would obey, or what reorders the text around it.
CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+"


def plain(text: str) -> str:
    return "\n".join(re.sub(CONTROL, " ", line) for line in text.split("\n"))
