"""The plan, from the tables on the left to the answer on the right."""

from collections.abc import Sequence

from dash.development.base_component import Component

from dashboards.shell.widgets import Tag, box, text
from dashboards.shell.words import shortened
from vastream.sql.continuous.report import Operator
from vastream.tasks.system.sizes import byte_size


def graph(operators: Sequence[Operator], rates: Sequence[float]) -> Component:
    by_number, drawn = {it.number: (it, rate) for it, rate in zip(operators, rates, strict=True)}, set[int]()

    def branch(number: int) -> Component:
        operator, rate = by_number[number]
        if number in drawn:
            return box(box([_title(operator), text("shared, as above", "dim")], "operator again"), "branch")
        drawn.add(number)
        inputs = [box(list(map(branch, operator.inputs)), "inputs")] if operator.inputs else []
        return box(
            [*inputs, box([_title(operator), *_facts(operator, rate)], f"operator {operator.kind}-operator")],
            "branch",
        )

    return box(branch(operators[-1].number), "graph")


def _title(operator: Operator) -> Component:
    return Tag("B", shortened(operator.title, 60), title=operator.title[:500])


def _facts(operator: Operator, rate: float) -> list[Component]:
    facts = {
        "Out": f"{operator.given:,} rows",
        "Rate": f"{rate:,.{0 if rate >= 10 or not rate else 1}f}/s",
    }
    if operator.kind in ("window", "join", "group"):
        facts["State"] = byte_size(operator.kept_bytes)
    if sharing := operator.sharing:
        facts |= {
            "Scheme": sharing.scheme,
            "Replication": f"{sharing.replication:.2f}",
            "Skew": f"{sharing.skew:.2f}",
        }
        facts |= {"Order": sharing.order} if len(operator.inputs) > 2 else {}
    return [text([text(label, "dim"), text(value)], "pair") for label, value in facts.items()]
