"""Values and steps as people read them."""

from collections.abc import Sequence

from dashboards.shell.words import shortened
from vastream.sketches.values import Value
from vastream.sql.views import Between, During, Match, Pick, Sample, Step, Where, written

EMPTY = "(empty)"


def shown(value: Value, type: str, most: int = 200) -> str:
    """
    >>> shown(60_000_000, "time"), shown(0.1 + 0.2, "number"), shown("abcdefghij", "text", 6)
    ('1970-01-01 00:01:00', '0.3', 'abc…ij')
    """
    if isinstance(value, float):
        return f"{value:.12g}"
    text = written(value, type)
    if text is None or not text.strip():
        return EMPTY if text is None else f"“{text[:most]}”"
    return text.replace("T", " ").removesuffix("Z") if type == "time" else shortened(text, most)


def described(step: Step) -> str:
    match step:
        case Pick():
            values = [shown(each, "text", 40) for each in step.values[:3]]
            more = f" and {len(step.values) - 3} more" if step.values[3:] else ""
            return f"{step.column}: {', '.join(values)}{more}"
        case Between():
            low, high = map(_end, (step.low, step.high))
            return f"{low and f'{low} ≤ '}{step.column}{high and f' < {high}'}"
        case During():
            return f"under way {_end(step.low)} to {_end(step.high)}"
        case Match():
            verb = "matches" if step.pattern else "contains"
            return f"{step.column or 'a cell'} {verb} “{shortened(step.text, 40)}”"
        case Where():
            return shortened(step.test, 80)
        case Sample():
            return f"a {100 * step.share:g}% sample"
    word = {"union": "or", "intersect": "and", "except": "not"}[step.do]
    return f"{word} ({path(step.steps)})"


def path(steps: Sequence[Step]) -> str:
    return "; ".join(map(described, steps)) or "all rows"


def _end(text: str | None) -> str:
    return shortened(_trimmed(text or ""), 30)


def _trimmed(text: str) -> str:
    if text[10:11] == "T" and text.endswith("Z"):
        return text[:-1].removesuffix("T00:00:00").removesuffix(":00").replace("T", " ")
    return text.removesuffix(".0")
