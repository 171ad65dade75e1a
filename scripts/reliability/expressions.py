"""Random expressions that mean the same in HiveQL and in SQLite."""

from dataclasses import dataclass

from .choices import Chooser, step
from .dialect import Kind, literal
from .tables import DATES, STRINGS

NUMERIC = (Kind.INT, Kind.NUMBER)
NULL_SAFE_EQUALS = "⟦<=>⟧⟪is⟫"


@dataclass(frozen=True)
class Term:
    sql: str
    kind: Kind
    # The table column that it passes on unchanged, if any. Joins prefer to match like with like.
    origin: str = ""


Scope = list[Term]


def comparable(scope: Scope, kind: Kind) -> Scope:
    return [term for term in scope if term.kind is kind or (term.kind in NUMERIC and kind in NUMERIC)]


class Expressions(Chooser):
    def constant(self, kind: Kind) -> str:
        match kind:
            case Kind.INT:
                return self.pick(["1", "0", "2", "3", "5", "(-1)", "1000"])
            case Kind.NUMBER:
                return self.pick(["1.5", "0.0", "2.0", "0.25e0", "3e0"])
            case Kind.STRING:
                return literal(self.pick(STRINGS))
            case Kind.DATE:
                return f"⟦date ⟧{literal(self.pick(DATES))}"

    @step
    def operand(self, scope: Scope, kind: Kind) -> str:
        """A constant or a column of just this kind."""
        columns = [term for term in scope if term.kind is kind]
        return self.pick(columns).sql if columns and self.one_in(2) else self.constant(kind)

    @step
    def term(self, scope: Scope, column: Term | None = None) -> Term:
        """A column, or something computed from one."""
        column = column or self.pick(scope)
        if not self.one_in(4):
            return column
        sql, kind, other = column.sql, column.kind, self.operand(scope, column.kind)
        forms = [(f"coalesce({sql}, {other})", kind), (f"nullif({sql}, {other})", kind)]
        if kind is Kind.INT:
            forms += [(f"({sql} + {other})", kind), (f"({sql} % 3)", kind), (f"abs({sql})", kind), (f"(-{sql})", kind)]
            forms += [(f"cast({sql} as bigint)", kind), (f"cast({sql} as double)", Kind.NUMBER)]
            forms += [(f"cast({sql} as ⟦string⟧⟪text⟫)", Kind.STRING)]
        elif kind is Kind.NUMBER:
            forms += [(f"({sql} - {other})", kind), (f"({sql} * 2)", kind), (f"cast({sql} as bigint)", Kind.INT)]
        elif kind is Kind.STRING:
            forms += [(f"({sql} || {other})", kind), (f"substr({sql}, 1, 8)", kind), (f"length({sql})", Kind.INT)]
        if self.one_in(4):
            otherwise = self.pick([f" else {other}", ""])
            return Term(f"case when {self.comparison(scope)} then {sql}{otherwise} end", kind)
        return Term(*self.pick(forms))

    @step
    def comparison(self, scope: Scope) -> str:
        term = self.term(scope)
        sql, kind = term.sql, term.kind
        match self.below(10):
            case 0 | 1 | 2:
                return f"{sql} {self.pick(['>', '<>', '<', '>=', '<=', '=', '='])} {self.constant(kind)}"
            case 3 | 4:
                operator = self.pick(["<", "<>", ">=", "=", NULL_SAFE_EQUALS])
                return f"{sql} {operator} {self.pick(comparable(scope, kind) or [term]).sql}"
            case 5 | 6:
                return f"{sql} is {self.pick(['', 'not ', 'not '])}null"
            case 7 | 8:
                items = [self.constant(kind) for _ in range(1 + self.below(4))] + ["null"] * self.one_in(8)
                return f"{sql} {self.pick(['', 'not '])}in ({', '.join(items)})"
            case _ if kind is Kind.STRING:
                return f"{sql} {self.pick(['', 'not '])}like {self.pick(['a%', '%1', '%b%', '_'])!r}"
            case _:
                low, high = self.operand(scope, kind), self.operand(scope, kind)
                return f"{sql} {self.pick(['', 'not '])}between {low} and {high}"

    @step
    def condition(self, scope: Scope, depth: int = 2) -> str:
        form = self.below(12) if depth else 0
        if form < 7:
            return self.comparison(scope)
        first, second = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
        if form == 11:
            shared = self.comparison(scope)
            return f"({shared} and {first} or {shared} and {second})"
        return [f"({first} or {second})", f"({first} or {second})", f"({first} and {second})", f"(not {first})"][
            form - 7
        ]

    @step
    def equality(self, left: Scope, right: Scope, origin: str, is_plain: bool) -> str | None:
        """A join key, on the column `origin` if both sides have it."""
        first = self.pick([term for term in left if term.origin == origin] or left)
        if first.origin == "d" and (numbers := comparable(right, Kind.INT)) and self.one_in(2):
            return f"⟪cast(⟫{first.sql}⟪ as real)⟫ = {self.pick(numbers).sql}"
        if not is_plain and self.one_in(2):
            first = self.term(left, first)
        candidates = comparable(right, first.kind)
        if not candidates:
            return None
        alike = [] if not is_plain and self.one_in(4) else [term for term in candidates if term.origin == origin]
        sides = [first.sql, self.pick(alike or candidates).sql]
        return f" {NULL_SAFE_EQUALS if self.one_in(8) else '='} ".join(sides[::-1] if self.one_in(3) else sides)

    @step
    def aggregate(self, scope: Scope, may_be_inexact: bool = False) -> Term:
        form = self.below(8)
        if form == 0:
            return Term("count(*)", Kind.INT)
        term, distinct = self.term(scope), "distinct " if self.one_in(3) else ""
        if distinct and self.one_in(2):
            # Calls on one value under different conditions share their shuffle, so they must come up often.
            term = self.pick(scope[:2])
            term = Term(f"case when {self.comparison(scope)} then {term.sql} end", term.kind)
        elif self.one_in(4):
            # The condition and the value may come from different tables.
            term = Term(f"case when {self.comparison(scope)} then {term.sql} end", term.kind)
        if form >= 5 and term.kind in NUMERIC:
            if form == 7 and may_be_inexact and term.kind is Kind.INT:
                return Term(f"avg({distinct}{term.sql})", Kind.NUMBER)
            return Term(f"sum({distinct}{term.sql})", term.kind)
        if form in (1, 2):
            return Term(f"{'min' if form == 1 else 'max'}({term.sql})", term.kind)
        return Term(f"count({distinct}{term.sql})", Kind.INT)

    def ordering(self, keys: list[str]) -> str:
        return ", ".join(
            key + self.pick(["", "", " desc", " desc", " nulls last", " desc nulls first"]) for key in keys
        )

    @step
    def window_call(self, scope: Scope, partition: str, total_order: str) -> Term:
        """Calls that tell ties apart all use `total_order`, under which only identical rows tie."""
        column, key = self.pick(scope), self.pick(scope)
        total = f"{partition}order by {total_order}"
        tied = f"{partition}order by {self.ordering([key.sql])}"
        form = self.below(8)
        if form == 0:
            return Term(f"{self.pick(['row_number()', 'ntile(3)'])} over ({total})", Kind.INT)
        if form == 1:
            return Term(f"{self.pick(['rank', 'dense_rank'])}() over ({tied})", Kind.INT)
        if form == 2:
            return Term(f"{self.pick(['lag', 'lead'])}({column.sql}, {1 + self.below(3)}) over ({total})", column.kind)
        start = self.pick(["unbounded preceding", "2 preceding", "current row"])
        end = self.pick(["current row", "1 following", "unbounded following"])
        rows = f"{total} rows between {start} and {end}"
        if form == 3:
            return Term(f"{self.pick(['first_value', 'last_value'])}({column.sql}) over ({rows})", column.kind)
        function = self.pick(["count", "min", "max"] + ["sum", "sum"] * (column.kind in NUMERIC))
        edges = self.pick([f"{start} and {end}", "3 preceding and 1 preceding", "1 following and 2 following"])
        ranges = [f"{tied} range between {edges}"] * (key.kind is Kind.INT)
        over = self.pick([partition.strip(), tied, rows, *ranges])
        return Term(f"{function}({column.sql}) over ({over})", Kind.INT if function == "count" else column.kind)
