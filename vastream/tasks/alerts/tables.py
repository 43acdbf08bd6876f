"""How the rules, channels and cameras stand, for commands and the Alerts page. No secret is in these."""

from collections import Counter

import polars as pl

from vastream.core.records import TIME
from vastream.core.windows import format_duration
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.episodes import Episode, episodes
from vastream.tasks.alerts.outbox import outbox_of
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.alerts.running import trouble_of
from vastream.tasks.cameras import CAMERAS


def chosen(rule: str, *, ended: bool) -> list[Episode]:
    return [each for each in episodes() if rule in ("", each.rule) and (ended or not each.ended)]


def rule_table() -> pl.DataFrame:
    counts, known = Counter(each.rule for each in chosen("", ended=False)), {it.name for it in CHANNELS.all()}
    rows = [
        {
            "rule": each.name,
            "state": "failing" if (error := trouble_of(each)) else "muted" if each.is_muted else "watching",
            "open": counts[each.name],
            "condition": each.condition,
            "calm": format_duration(each.calm),
            "channels": ", ".join(name + " (removed)" * (name not in known) for name in each.channels),
            "author": each.author,
            "muted_until": each.muted_until if each.is_muted else None,
            "error": error or None,
        }
        for each in RULES.all()
    ]
    texts = dict.fromkeys(("rule", "state", "open", "condition", "calm", "channels", "author"), pl.String)
    return pl.DataFrame(rows, texts | {"open": pl.Int64, "muted_until": TIME, "error": pl.String})


def channel_table() -> pl.DataFrame:
    boxes = [(each, outbox_of(each.name)) for each in CHANNELS.all()]
    rows = [
        (each.name, each.kind, each.shown, box.state, box.waiting, box.delivered, box.last, box.error or None)
        for each, box in boxes
    ]
    texts = dict.fromkeys(("channel", "kind", "to", "state"), pl.String())
    others = {"waiting": pl.Int64(), "delivered": pl.Int64(), "last": TIME, "error": pl.String()}
    return pl.DataFrame(rows, texts | others, orient="row")


def camera_table() -> pl.DataFrame:
    rows = [(each.name, each.host, each.subject) for each in CAMERAS.all()]
    return pl.DataFrame(rows, dict.fromkeys(("camera", "host", "shows"), pl.String), orient="row")
