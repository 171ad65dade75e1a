"""Random queries whose rows are the same under any plan: wherever order matters, only identical rows tie."""

import itertools
import random
from dataclasses import dataclass, replace

from .choices import Choices, step
from .dialect import Kind
from .expressions import NUMERIC, Expressions, Scope, Term, comparable
from .tables import COLUMNS, TARGET_KINDS, TARGETS

JOINS = ["join", "join", "join", "left join", "left join", "right join", "full join", "left semi join"]


@dataclass(frozen=True)
class Query:
    """Its columns are named c0, c1 and so on."""

    sql: str
    columns: Scope
    is_ordered: bool = False
    has_limit: bool = False


@dataclass(frozen=True)
class Source:
    """A FROM clause."""

    sql: str
    scope: Scope
    aliases: list[str]
    # The columns that its joins match.
    keys: tuple[Term, ...] = ()


def select(columns: Scope, rest: str, prefix: str = "") -> Query:
    items = ", ".join(f"{column.sql} as c{at}" for at, column in enumerate(columns))
    return Query(f"select {prefix}{items} {rest}".strip(), columns)


def listed(terms: Scope) -> str:
    return ", ".join(term.sql for term in terms)


def seen_as(alias: str, columns: Scope) -> Scope:
    return [replace(column, sql=f"{alias}.c{at}") for at, column in enumerate(columns)]


class Queries(Expressions):
    def __init__(self, source: random.Random | Choices, tables: list[str], is_large: bool) -> None:
        super().__init__(source)
        self.tables, self.is_large = tables, is_large
        self.aliases = (f"a{number}" for number in itertools.count())
        # The columns of the statement's CTE, once it has one.
        self.common: Scope = []

    @step
    def statement(self) -> Query:
        depth = self.pick([0, 1, 1] if self.is_large else [0, 1, 1, 1, 2, 2])
        if self.one_in(25):
            return self.multi_insert(depth)
        return self.with_common_table(depth) if self.one_in(8) else self.query(depth, is_outermost=True)

    @step
    def with_common_table(self, depth: int) -> Query:
        """About half of the query's relations are one CTE."""
        common = self.query(0)
        self.common = common.columns
        query = self.query(depth, is_outermost=True)
        return replace(query, sql=f"with common as ⟪materialized ⟫({common.sql}) {query.sql}")

    @step
    def query(self, depth: int, is_outermost: bool = False) -> Query:
        form = self.below(20)
        if form < 7:
            query = self.projection(self.source(depth), depth)
        elif form < 14:
            query = self.grouping(self.source(depth), depth, is_outermost)
        else:
            forms = [self.windows, self.windows, self.top_of_groups, self.set_operation, self.set_operation]
            query = [*forms, self.grouping_sets][form - 14](depth)
        return self.sorted(query, must_limit=not is_outermost) if self.one_in(4 if is_outermost else 8) else query

    @step
    def sorted(self, query: Query, must_limit: bool) -> Query:
        count = len(query.columns)
        order = self.ordering(self.some([f"c{at}" for at in range(count)], count, count))
        limits = ["3", "1", "10", "2, 5", "0"] + ["5000", "60000"] * self.is_large
        limit = f" limit {self.pick(limits)}" if must_limit or self.one_in(2) else ""
        return Query(f"{query.sql} order by {order}{limit}", query.columns, True, bool(limit))

    def subquery(self, query: Query) -> Source:
        alias = next(self.aliases)
        # The OFFSET has SQLite run the subquery as written, which keeps its optimiser's bugs out of the reference.
        barrier = "" if query.has_limit else "⟪ limit -1 offset 0⟫"
        return Source(f"({query.sql}{barrier}) {alias}", seen_as(alias, query.columns), [alias])

    @step
    def relation(self, depth: int) -> Source:
        if depth > 0 and self.one_in(2):
            return self.subquery(self.query(depth - 1))
        alias = next(self.aliases)
        if self.common and self.one_in(2):
            return Source(f"common {alias}", seen_as(alias, self.common), [alias])
        scope = [Term(f"{alias}.{name}", kind, name) for name, kind in COLUMNS.items()]
        return Source(f"{self.pick(self.tables)} {alias}", scope, [alias])

    @step
    def source(self, depth: int, most_joins: int = 4) -> Source:
        source = self.relation(depth)
        if most_joins > 1 and self.one_in(6):
            return self.star(source, most_joins)
        usual_key, is_plain = self.pick("kkkkkkjs"), not self.one_in(2)
        for _ in range(min(most_joins, self.pick([0, 0, 1, 1, 1, 2, 2, 3, 4][: 7 if self.is_large else 9]))):
            source = self.join(source, depth, usual_key, is_plain)
        return source

    @step
    def star(self, facts: Source, most_joins: int) -> Source:
        """Dimensions, often filtered, that each match another column of the facts."""
        star = facts
        for origin in self.some("kjsn" if self.is_large else "kjspt", 2, most_joins):
            dimension, kind = self.relation(0), self.pick(["join"] * 5 + ["left join"])
            terms = [self.equality(facts.scope, dimension.scope, origin, is_plain=True) or "1 = 1"]
            terms += [self.comparison(dimension.scope)] if self.one_in(2) else []
            sql = f"{star.sql} {kind} {dimension.sql} on {' and '.join(terms)}"
            star = Source(sql, star.scope + dimension.scope, star.aliases + dimension.aliases)
        return star

    @step
    def join(self, left: Source, depth: int, usual_key: str, is_plain: bool) -> Source:
        """Plain joins match tables on one bare column, as shared shuffles and bucket joins need."""
        right, kind = self.relation(0 if is_plain else depth), self.pick(JOINS)
        origins = [usual_key]
        if not is_plain:
            origins = [self.pick([usual_key] * 6 + list("kjsnd" if self.is_large else "kjsndtp"))]
            origins += [self.pick("jpst")] * self.one_in(3)
        terms = [self.equality(left.scope, right.scope, origin, is_plain) for origin in origins]
        if not is_plain and not self.is_large and self.one_in(6):
            terms = [self.pick([None, f"({terms[0] or '1 = 1'} or {self.comparison(left.scope + right.scope)})"])]
        if not self.is_large and self.one_in(5):
            terms = terms[: self.below(2)] + [self.range_condition(left.scope, right.scope)]
        for scope in [left.scope, right.scope, left.scope + right.scope]:
            terms += [self.condition(scope, 1)] if self.one_in(7) else []
        on = " and ".join(filter(None, terms)) or self.condition(left.scope + right.scope)

        scope = left.scope if kind == "left semi join" else left.scope + right.scope
        if kind == "left semi join":
            joined = f"⟦{kind}⟧⟪join (select 1) on exists (select 1 from⟫ {right.sql} ⟦on⟧⟪where⟫ {on}⟪)⟫"
        else:
            joined = f"{kind} {right.sql} on {on}"
        keys = left.keys + tuple(term for term in scope if term.origin in origins and term.sql in on)
        return Source(f"{left.sql} {joined}", scope, left.aliases + right.aliases, keys)

    @step
    def range_condition(self, left: Scope, right: Scope) -> str | None:
        """A comparison between two sides, in one of the spellings that a join can index."""
        if self.one_in(2):
            left, right = right, left
        first = self.term(left)
        if not (others := comparable(right, first.kind)):
            return None
        a, b = first.sql, self.pick(comparable(left, first.kind) or [first]).sql
        x, y = self.pick(others).sql, self.pick(others).sql
        forms = [
            f"{a} between {x} and {y}",
            f"{a} {self.pick(['<', '<=', '>', '>='])} {x}",
            f"{a} <= {y} and {x} < {b}",
            f"not ({a} < {x} or {a} >= {y})",
            f"{a} >= {x} and ({y} is null or {a} < {y})",
            f"({a} between {x} and {y} or {x} between {a} and {b})",
            f"({a} = {x} or {b} {self.pick(['=', '=', '<'])} {y})",
            f"{a} {self.pick(['in', 'in', 'not in'])} ({x}, {y})",
            f"{a} <> {x}",
        ]
        if first.kind in NUMERIC:
            forms += [f"{a} between {x} - 1 and {x} + 2", f"abs({a} - {x}) < 2", f"{a} - {x} between 1 and 3"]
        return self.pick(forms)

    @step
    def hint(self, source: Source) -> str:
        if len(source.aliases) < 2 or not self.one_in(3):
            return ""
        name, most = self.pick([("mapjoin", 2), ("mapjoin", 3), ("streamtable", 1)])
        return f"⟦/*+ {name}({', '.join(self.some(source.aliases, 1, most))}) */ ⟧"

    @step
    def where(self, source: Source, depth: int) -> str:
        terms = [self.condition(source.scope) for _ in range(self.pick([0, 0, 1, 1, 2]))]
        terms += [self.subquery_condition(source.scope, depth - 1)] if depth > 0 and self.one_in(4) else []
        terms += [self.comparison_with_total(source.scope)] if depth > 0 and self.one_in(10) else []
        return f"from {source.sql}" + (f" where {' and '.join(terms)}" if terms else "")

    @step
    def comparison_with_total(self, outer: Scope) -> str:
        """As in `p = (select max(p) from t)`, which can run before the rest."""
        column, inner = self.pick(outer), self.source(0, most_joins=1)
        if not (values := comparable(inner.scope, column.kind)):
            return "1 = 1"
        value = self.pick([term for term in values if term.origin == column.origin] or values)
        total = f"select {self.pick(['max', 'min'])}({value.sql}) {self.where(inner, 0)}"
        return f"{column.sql} {self.pick(['=', '<=', '>=', '<>'])} ({total})"

    @step
    def correlated(self, outer: Scope, depth: int) -> tuple[Scope, str]:
        """The FROM and WHERE of a subquery, which may read the outer row."""
        inner = self.source(depth, most_joins=1 if self.one_in(3) else 0)
        terms = [self.equality(outer, inner.scope, self.pick("kkjs"), False) for _ in range(self.pick([0, 1, 1, 1, 2]))]
        terms += [self.condition(inner.scope, 1)] if self.one_in(2) else []
        terms += [self.condition(inner.scope + outer, 1)] if self.one_in(4) and not self.is_large else []
        terms += [self.range_condition(outer, inner.scope)] if self.one_in(6) and not self.is_large else []
        terms += [self.subquery_condition(inner.scope, depth - 1)] if depth > 0 and self.one_in(3) else []
        where = " and ".join(filter(None, terms))
        return inner.scope, f"from {inner.sql}" + (f" where {where}" if where else "")

    @step
    def scalar_subquery(self, outer: Scope, depth: int) -> Term:
        scope, rest = self.correlated(outer, depth)
        value = self.aggregate(scope)
        return Term(f"(select {value.sql} {rest})", value.kind)

    @step
    def subquery_condition(self, outer: Scope, depth: int) -> str:
        form, negation = self.below(3), self.pick(["", "not "])
        if form == 2:
            value = self.scalar_subquery(outer, depth)
            other = self.pick([*(term.sql for term in comparable(outer, value.kind)), self.constant(value.kind)])
            condition = f"{other} {self.pick(['<', '>=', '=', '<>'])} {value.sql}"
        else:
            scope, rest = self.correlated(outer, depth)
            values = [self.term(scope)]
            if self.one_in(6):
                values, rest = [self.aggregate(scope)], f"{rest} group by {self.pick(scope).sql}"
            elif not self.is_large and self.one_in(3):
                values += [self.term(scope) for _ in range(1 + self.below(2))]
            others = [comparable(outer, value.kind) for value in values]
            if form == 1 and all(others):
                asked = listed([self.pick(terms) for terms in others])
                condition = f"({asked}) {negation}in (select {listed(values)} {rest})"
            else:
                condition = f"{negation}exists (select {values[0].sql} {rest})"
        return f"({condition} or {self.comparison(outer)})" if self.one_in(6) else condition

    def terms(self, source: Source, least: int, most: int) -> Scope:
        """Different terms, often starting with a join's key."""
        keys = [self.pick(source.keys or source.scope[:1])] if self.one_in(2) else []
        others = [self.term(source.scope) for _ in range(least + self.below(most - least + 1) - len(keys))]
        return list({term.sql: term for term in keys + others}.values())

    @step
    def projection(self, source: Source, depth: int) -> Query:
        columns = self.terms(source, 1, 5)
        if self.one_in(8):
            kind = self.pick(list(Kind))
            columns.append(Term(self.constant(kind), kind))
        if depth > 0 and self.one_in(8):
            columns.append(self.scalar_subquery(source.scope, depth - 1))
        return select(columns, self.where(source, depth), self.hint(source) + "distinct " * self.one_in(7))

    @step
    def grouping(self, source: Source, depth: int, is_outermost: bool) -> Query:
        keys = self.terms(source, 1, self.pick([1, 1, 1, 2, 3])) if not self.one_in(5) else []
        calls = [self.aggregate(source.scope, is_outermost) for _ in range(self.below(4) + (not keys))]
        rest = self.where(source, depth) + (f" group by {listed(keys)}" if keys else "")
        if keys and self.one_in(4):
            plain_keys = [key for key in keys if key in source.scope]
            if depth > 0 and plain_keys and self.one_in(4):
                rest += f" having {self.subquery_condition(plain_keys, depth - 1)}"
            else:
                rest += f" having {self.condition([*keys, self.aggregate(source.scope)], 1)}"
        shown = keys[1:] if calls and self.one_in(8) else keys
        return select(shown + calls, rest, self.hint(source))

    @step
    def grouping_sets(self, depth: int) -> Query:
        """SQLite has none, so it gets a UNION ALL of one query for each set."""
        source = self.source(depth, most_joins=1)
        keys, rest = self.some(source.scope, 1, 3), self.where(source, 0)
        calls = [self.aggregate(source.scope) for _ in range(1 + self.below(2))]
        subsets = [list(subset) for size in range(len(keys) + 1) for subset in itertools.combinations(keys, size)]
        chosen = self.some(subsets[::-1], 2, 3)
        clause, sets = self.pick(
            [
                ("with rollup", [keys[:size] for size in range(len(keys) + 1)]),
                ("with cube", subsets),
                (f"grouping sets ({', '.join(f'({listed(kept)})' for kept in chosen)})", chosen),
            ]
        )
        branches = [
            select([key if key in kept else Term("null", key.kind) for key in keys] + calls, rest).sql
            + (f" group by {listed(kept)}" if kept else "")
            for kept in sets
        ]
        own = select(keys + calls, f"{rest} group by {listed(keys)} {clause}")
        return replace(own, sql=f"⟦{own.sql}⟧⟪{' union all '.join(branches)}⟫")

    def partition_and_order(self, columns: Scope) -> tuple[str, str]:
        keys, count = self.some(columns, 0, 2), len(columns)
        order = self.ordering([column.sql for column in self.some(columns, count, count)])
        return f"partition by {listed(keys)} " if keys else "", order

    @step
    def windows(self, depth: int) -> Query:
        source = self.source(depth, most_joins=2)
        columns = self.some(source.scope, 1, 4)
        partition, order = self.partition_and_order(columns)
        calls = [self.window_call(columns, partition, order) for _ in range(1 + self.below(3))]
        if self.one_in(4):
            calls.append(Term(f"count(*) over (partition by {self.pick(columns).sql})", Kind.INT))
        return select(columns + calls, self.where(source, depth), self.hint(source))

    @step
    def top_of_groups(self, depth: int) -> Query:
        source = self.source(depth, most_joins=2)
        columns, function = self.some(source.scope, 1, 4), self.pick(["row_number", "rank", "dense_rank"])
        partition, order = self.partition_and_order(columns)
        order = order if function == "row_number" else self.ordering([self.pick(columns).sql])
        rank = Term(f"{function}() over ({partition}order by {order})", Kind.INT)
        ranked = self.subquery(select([*columns, rank], self.where(source, depth)))
        bound = self.pick(["{} <= 2", "{} = 1", "{} < 3", "3 >= {}", "{} = 2", "{} > 1"]).format(ranked.scope[-1].sql)
        more = f" and {self.condition(ranked.scope)}" if self.one_in(3) else ""
        return select(self.some(ranked.scope, 1, 5), f"from {ranked.sql} where {bound}{more}")

    @step
    def shaped(self, scope: Scope, kinds: list[Kind]) -> Scope:
        """Terms of the given kinds."""
        found = [[term for term in scope if term.kind is kind] for kind in kinds]
        return [
            self.pick(terms) if terms else Term(self.constant(kind), kind)
            for terms, kind in zip(found, kinds, strict=True)
        ]

    @step
    def set_operation(self, depth: int) -> Query:
        first = self.projection(self.source(depth, most_joins=1), 0)
        operator = self.pick(["union all"] * 4 + ["union", "intersect", "except"])
        branches = [first.sql]
        for _ in range(self.pick([1, 1, 2])):
            source = self.source(depth, most_joins=1)
            columns = self.shaped(source.scope, [column.kind for column in first.columns])
            branches.append(select(columns, self.where(source, 0), "distinct " * self.one_in(5)).sql)
        # A column no longer holds only digits.
        columns = [replace(column, origin=column.origin.replace("d", "")) for column in first.columns]
        return Query(f" {operator} ".join(branches), columns)

    @step
    def multi_insert(self, depth: int) -> Query:
        """Writes several tables and then reads them all, each row tagged with its table."""
        source = self.source(depth)
        inserts, reads, references = [], [], []
        for tag, target in enumerate(self.some(list(TARGETS), 1, 3)):
            columns = self.shaped(source.scope, TARGET_KINDS)
            rest = f"where {self.condition(source.scope)}" if self.one_in(2) else ""
            if self.one_in(2) and (keys := [column for column in columns[:2] if column in source.scope]):
                total = self.aggregate(source.scope)
                total = total if total.kind in (Kind.INT, Kind.NUMBER) else Term("count(*)", Kind.INT)
                columns, rest = [*columns[:2], total], f"{rest} group by {listed(keys)}"
            partition = " partition (p=1)" if "partitioned" in TARGETS[target] else ""
            inserts.append(f"insert overwrite table {target}{partition} {select(columns, rest).sql}")
            reads.append(f"select {tag} as tag, a, b, c from {target}")
            references.append(f"select {tag}, {listed(columns)} from {source.sql} {rest}")
        sql = f"⟦from {source.sql} {' '.join(inserts)};\n{' union all '.join(reads)}⟧⟪{' union all '.join(references)}⟫"
        return Query(sql, [Term("", kind) for kind in [Kind.INT, *TARGET_KINDS]])
