"""Plans the FROM and WHERE of one SELECT. Filters, expressions and sums go down to the inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from vastream.sql.continuous.bands import bands
from vastream.sql.continuous.measuring import Term
from vastream.sql.continuous.plan import Band, Computed, Join, Node, Project, Summed
from vastream.sql.continuous.relations import Held, Relation, computed, holding, tables_of, test, types_of
from vastream.sql.errors import Unplanned
from vastream.sql.kinds import check_plain

MOST_INPUTS = 8


@dataclass
class _Input:
    alias: str
    relation: Relation
    filters: list[exp.Expr] = field(default_factory=list)
    columns: dict[str, exp.Expr] = field(default_factory=dict)
    sums: list[tuple[str, Term, exp.Expr]] = field(default_factory=list)

    def node(self) -> Node:
        """Its first half does not know the join, so that an input that is used twice is computed once."""
        held = holding(self.alias, self.relation)
        wanted = dict.fromkeys([*self.columns.values(), *(factor for *_, factor in self.sums)])
        names = {each: f"column{at}" for at, each in enumerate(sorted(wanted, key=str))}
        made = tuple(computed(name, each, held) for each, name in names.items())
        shared = Project((self.relation.node,), made, test(self.filters, held))
        sums = tuple(Summed(name, names[factor], it.how) for name, it, factor in self.sums)
        dropped = tuple(dict.fromkeys(each.column for each in sums))
        renamed = {name: names[each] for name, each in self.columns.items()} | {it: it for it in dropped}
        return Project(
            (shared,), tuple(Computed(it, None, (old,)) for it, old in renamed.items()), None, sums, dropped
        )


class Linker:
    """Gives rows that hold what is asked for, or the columns to compute it from."""

    def __init__(self, relations: Mapping[str, Relation], tests: Sequence[exp.Expr]) -> None:
        if len(relations) > MOST_INPUTS:
            raise Unplanned(f"it joins more than {MOST_INPUTS} tables")
        self._inputs = {alias: _Input(alias, each) for alias, each in relations.items()}
        self.columns = {
            key: it for alias, each in relations.items() for key, it in holding(alias, each).items()
        }
        # What the joined rows hold.
        self.held: dict[exp.Expr, Held] = {}
        self._gives: dict[str, None] = {}
        self._tests: list[exp.Expr] = []
        self._classes: list[list[exp.Expr]] = []
        for each in tests:
            if len(tables := tables_of(each)) <= 1:
                self._inputs[min(tables or self._inputs)].filters.append(each)
            elif not self._equates(each.unnest()):
                self._tests.append(each)
        self._name_keys()
        self._check_windows()

    def need(self, node: exp.Expr) -> None:
        self._gives |= dict.fromkeys(self._carried(node))

    def add_up(self, name: str, term: Term) -> None:
        for factor in term.factors:
            self._inputs[min(tables_of(factor))].sums.append((name, term, factor))

    def node(self) -> Node:
        if len(inputs := list(self._inputs.values())) == 1:
            return inputs[0].node()
        found = list[Band]()
        for pair, ends in bands(self._tests, self.columns).items():
            for side, each in enumerate(pair):
                self._inputs[min(tables_of(each))].columns[f"band{len(found)}_{side}"] = each
            found.append(Band(f"band{len(found)}_0", f"band{len(found)}_1", *ends))
        for each in self._tests:
            self._carried(each)
        tests = tuple(filter(None, (test([each], self.held) for each in self._tests)))
        columns, nodes = tuple(tuple(it.columns) for it in inputs), tuple(it.node() for it in inputs)
        return Join(nodes, tuple(self._inputs), columns, tuple(found), tests, tuple(self._gives))

    def _carried(self, node: exp.Expr) -> list[str]:
        """An expression of one input is computed before the join."""
        node = node.unnest()
        parts = [node] if len(tables_of(node)) == 1 else list(node.find_all(exp.Column))
        for part in (each for each in parts if each not in self.held):
            edge = self.columns[part].edge if part in self.columns else None
            self.held[part] = held = Held(f"value{len(self.held)}", types_of([part], self.columns)[0], edge)
            self._inputs[min(tables_of(part))].columns[held.name] = part
        return [self.held[each].name for each in parts]

    def _equates(self, node: exp.Expr) -> bool:
        if not isinstance(node, exp.EQ) or any(len(tables_of(each)) != 1 for each in node.unnest_operands()):
            return False
        sides = node.unnest_operands()
        common = exp.Coalesce(this=sides[0].copy(), expressions=[sides[1].copy()])
        *kinds, kind = types_of(
            [*sides, *([] if _is_text_and_other(sides, self.columns) else [common])], self.columns
        )
        if len(kinds) < 2:
            raise Unplanned(f"{node.sql('duckdb')} compares a text with another type. Cast one of them")
        check_plain(node, kind)
        equal = [
            it if own == kind else exp.cast(it, kind, dialect="duckdb")
            for it, own in zip(sides, kinds, strict=True)
        ]
        related = [each for each in self._classes if any(it in each for it in equal)]
        self._classes = [each for each in self._classes if each not in related]
        self._classes.append(list(dict.fromkeys([*(it for each in related for it in each), *equal])))
        return True

    def _name_keys(self) -> None:
        for number, equal in enumerate(self._classes):
            name = f"key{number}"
            for each, kind in zip(equal, types_of(equal, self.columns), strict=True):
                own = self._inputs[min(tables_of(each))]
                if (first := own.columns.setdefault(name, each)) != each:
                    own.filters.append(exp.EQ(this=exp.paren(first), expression=exp.paren(each)))
                self.held[each] = Held(name, kind, self.columns[each].edge if each in self.columns else None)

    def _check_windows(self) -> None:
        """Once a window has closed, its rows must have nothing more to join."""
        closing = [each for each in self._inputs.values() if each.relation.closes]
        for equal in self._classes:
            edges = {min(tables_of(each)): self.columns[each].edge for each in equal if each in self.columns}
            if len({edges.get(each.alias) for each in closing}) == 1 and edges.get(closing[0].alias):
                return
        if len(closing) > 1:
            raise Unplanned("its windows are not joined on window_start, or differ in size or slide")


def _is_text_and_other(sides: Sequence[exp.Expr], held: Mapping[exp.Expr, Held]) -> bool:
    return types_of(sides, held).count("VARCHAR") == 1
