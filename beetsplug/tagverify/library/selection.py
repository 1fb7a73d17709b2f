"""Which items a beets query matches, without loading them."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from beets.dbcore import query as queries
from beets.dbcore.sort import NullSort
from beets.library import Album, Item, Library, parse_query_parts

from ..arrays import Ints
from ..config import Settings
from ..errors import UserError
from .fields import AttributeQuery
from .sql import IN_LIST, Clause, all_numbers, as_list, flexible_value, id_tests, read_ids, read_in_pieces, runner


def select(lib: Library, parts: Sequence[str], albums: bool = False, among: Ints | None = None) -> Ints:
    """The ids of the matching items, or of all items on the matching albums, ascending."""
    # beets reads a comma as "or", and the nothing beside a stray one as everything.
    if any(part.endswith(",") for part in parts) and not all(map(str.strip, " ".join([*parts, ""]).split(", "))):
        raise UserError(f"the query `{' '.join(parts)}` has a comma with nothing on one side, which matches all")
    model = Album if albums else Item
    with lib.music_dir_context():
        try:
            query, _ = parse_query_parts(list(parts), model)
        except queries.InvalidQueryArgumentValueError as error:
            raise queries.InvalidQueryError(list(parts), error) from None
        clause = in_sql(lib, query, model)
    table, wanted = model._table, None if albums else among
    if clause is None:
        fetch = lib.albums if albums else lib.items
        pieces = (fetch(IdQuery(table, test), NullSort()) for test in id_tests(runner(lib), wanted, table))
        ids = np.sort(np.array([found.id for piece in pieces for found in piece if query.match(found)], np.int64))
    else:
        join = model.relation_join if query.field_names & model.other_db_fields else ""
        statement = f"SELECT group_concat({table}.id) FROM {table} {join} WHERE ({clause[0]}) AND {table}.id"
        ids = all_numbers(read_in_pieces(lib, statement, clause[1], wanted, table))
    if albums:
        ids = read_ids(lib, "id", "album_id", ids)
    return np.intersect1d(ids, among) if albums and among is not None else ids


def select_some(lib: Library, args: Sequence[str], albums: bool) -> Ints:
    """As `select`, but refuses to give none."""
    if not len(ids := select(lib, args, albums)):
        raise UserError("no track matches the query" if args else "the library is empty")
    return ids


def select_text(lib: Library, setting: str, text: str, among: Ints | None = None) -> Ints:
    """As `select`, for a query that a setting holds."""
    try:
        return select(lib, shlex.split(text), among=among)
    except (ValueError, queries.InvalidQueryError, UserError) as error:
        raise UserError(f"{setting} is not a valid query: {error}") from None


class IdQuery(queries.TrueQuery):
    """Matches by one of `id_tests`."""

    def __init__(self, table: str, test: Clause) -> None:
        self.table, self.test = table, test

    @classmethod
    def among(cls, table: str, ids: Iterable[int]) -> IdQuery:
        """Unlike beets' `InQuery`, it takes more ids than SQLite takes parameters."""
        return cls(table, (IN_LIST, [as_list(ids)]))

    def clause(self) -> Clause:
        return f"{self.table}.id {self.test[0]}", self.test[1]


def in_sql(lib: Library, query: queries.Query, model: type[Item | Album]) -> Clause | None:
    """The query as SQL, flexible fields included. None if it needs a computed field."""
    if isinstance(query, AttributeQuery):
        return query.clause(by_row=True)
    if isinstance(query, queries.NotQuery):
        inner = in_sql(lib, query.subquery, model)
        return inner and (f"NOT ({inner[0]})", inner[1])
    if isinstance(query, queries.AndQuery | queries.OrQuery):
        clauses = [clause for part in query.subqueries if (clause := in_sql(lib, part, model))]
        if len(clauses) < len(query.subqueries):
            return None
        joiner = " AND " if isinstance(query, queries.AndQuery) else " OR "
        return joiner.join(f"({where})" for where, _ in clauses), [v for _, values in clauses for v in values]
    where, values = query.clause()
    if where:
        return where, list(values)
    if model is Item and isinstance(query, queries.FieldQuery) and is_flexible(query.field_name):
        return flexible_clause(lib, query)
    return None


def is_flexible(field: str) -> bool:
    return not any(field in known for known in (Item.all_db_fields, Item._getters(), Album._getters(), Item._queries))


def flexible_clause(lib: Library, query: queries.FieldQuery[Any]) -> Clause:
    """Lets beets match each distinct value once, not each item."""
    field = query.field_name
    statement = "SELECT DISTINCT value FROM {} WHERE key = ? AND id"
    tables = ("item_attributes", "album_attributes")
    texts = {row[0] for table in tables for row in read_in_pieces(lib, statement.format(table), [field], table=table)}
    probe, matching = Item(), []
    absent_matches = query.match(probe)
    for text in texts:
        probe[field] = Item._type(field).from_sql(text)
        if isinstance(text, str) and query.match(probe):
            matching.append(text)
    clause = f"CASE WHEN {flexible_value()} IS NULL THEN ? ELSE {flexible_value()} {IN_LIST} END"
    return clause, [field, field, absent_matches, field, field, as_list(matching)]


def expert_query_ids(lib: Library, settings: Settings, among: Ints | None = None) -> Ints | None:
    query = settings.expert_query
    return select_text(lib, "tagverify.expert_query", query, among) if query else None
