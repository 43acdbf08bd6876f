"""A running query's operators, as people see them."""

from typing import Literal

from pydantic import BaseModel

from vastream.core.windows import format_duration
from vastream.sql.continuous.flow import Flow, Memory
from vastream.sql.continuous.joining import Joined
from vastream.sql.continuous.plan import Group, Join, Node, Project, Source, Window

Role = Literal["table", "window", "filter", "join", "group", "answer"]


class Sharing(BaseModel, frozen=True):
    scheme: str
    shape: str
    # In which the inputs meet.
    order: str
    # The copies of an input row, on average.
    replication: float
    # Each worker's rows in and out.
    loads: list[int]
    # How often the state was dealt out anew, and the rows of that.
    moves: int
    moved: int

    @property
    def skew(self) -> float:
        """The highest load over the mean."""
        return max(self.loads) * len(self.loads) / sum(self.loads) if any(self.loads) else 1


class Operator(BaseModel, frozen=True):
    number: int
    kind: Role
    title: str
    inputs: list[int]
    # The rows that it has added or taken back, and those that it keeps.
    given: int
    kept: int = 0
    kept_bytes: int = 0
    sharing: Sharing | None = None


def operators(flow: Flow) -> list[Operator]:
    """Without those that only rename or compute columns."""
    found, shown_as = list[Operator](), dict[Node, int]()
    for number, (node, memory) in enumerate(zip(flow.nodes, flow.state.memories, strict=True)):
        inputs = [shown_as[each] for each in node.inputs]
        if isinstance(node, Project) and not node.where and node is not flow.nodes[-1]:
            shown_as[node] = inputs[0]
            continue
        kind, title = _named(node, node is flow.nodes[-1])
        shown_as[node], given = number, flow.state.given[number]
        kept = {"kept": memory.size, "kept_bytes": memory.nbytes} if memory else {}
        sharing = _sharing(node, memory)
        found.append(
            Operator(
                number=number, kind=kind, title=title, inputs=inputs, given=given, sharing=sharing, **kept
            )
        )
    return found


def _named(node: Node, is_last: bool) -> tuple[Role, str]:
    match node:
        case _ if is_last:
            return "answer", "Answer"
        case Source():
            return "table", node.table
        case Window(slide=None):
            return "window", f"The last {format_duration(node.size)}"
        case Window(slide=slide) if slide:
            every = "" if slide == node.size else f", every {format_duration(slide)}"
            return "window", f"Windows of {format_duration(node.size)}{every}"
        case Join():
            return "join", f"Join of {', '.join(node.names)}"
        case Group():
            return "group", "Groups" if node.keys else "Totals"
    test = node.where.sql if isinstance(node, Project) and node.where else None
    return "filter", (test or "").replace('"', "")


def _sharing(node: Node, memory: Memory) -> Sharing | None:
    if not (isinstance(node, Join) and isinstance(memory, Joined)):
        return None
    said: dict[tuple[int, ...], str] = {(at,): name for at, name in enumerate(node.names)}
    order = ""
    for left, right in memory.order:
        said[tuple(sorted(left + right))] = f"({(order := f'{said[left]} ⋈ {said[right]}')})"
    return Sharing(
        scheme=memory.scheme.kind if memory.scheme else "none",
        shape=memory.scheme.shape(node.names) if memory.scheme else "no rows yet",
        order=order,
        replication=memory.routed / memory.received if memory.received else 1,
        loads=list(memory.loads),
        moves=memory.moves,
        moved=memory.moved,
    )
