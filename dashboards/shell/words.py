"""Wording that several pages share."""


def sentence(said: object) -> str:
    """
    >>> sentence("there is no SQL here.")
    'There is no SQL here.'
    """
    return str(said)[:1].upper() + str(said)[1:]


def shortened(text: str, most: int) -> str:
    """In the middle, since names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    if share < 0.1:
        return f"{share:.1%}"
    # Only all of them make 100%.
    return f"{min(share, 0.99):.0%}" if share < 1 else "100%"
