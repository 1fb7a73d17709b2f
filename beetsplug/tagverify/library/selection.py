"""Which items a beets query matches, without loading them."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
from beets.dbcore import query as queries
from beets.library import Album, Item, Library, parse_query_parts

from ..errors import UserError
from ..ragged import Ints
from .sql import IN_LIST, Clause, as_list, flexible_value, numbers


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
    if clause is None:
        found = lib.albums(query) if albums else lib.items(limited(query, among))
        clause = f"{model._table}.id {IN_LIST}", [as_list(match.id for match in found)]
    join = model.relation_join if query.field_names & model.other_db_fields else ""
    where, values = clause
    if albums:
        where, join = f"album_id IN (SELECT albums.id FROM albums {join} WHERE {where})", ""
    if among is not None:
        where, values = f"items.id {IN_LIST} AND ({where})", [as_list(among), *values]
    with lib.transaction() as tx:
        [(joined,)] = tx.query(f"SELECT group_concat(items.id) FROM items {join} WHERE {where}", values)
    return np.unique(numbers(joined))


def select_text(lib: Library, setting: str, text: str, among: Ints | None = None) -> Ints:
    """As `select`, for a query that a setting holds."""
    try:
        return select(lib, shlex.split(text), among=among)
    except (ValueError, queries.InvalidQueryError, UserError) as error:
        raise UserError(f"{setting} is not a valid query: {error}") from None


def limited(query: queries.Query, among: Ints | None) -> queries.Query:
    """Narrows a query that beets must answer in Python."""
    if among is None:
        return query
    return queries.AndQuery([queries.InQuery("items.id", among.tolist()), query])


def in_sql(lib: Library, query: queries.Query, model: type[Item | Album]) -> Clause | None:
    """The query as SQL, flexible fields included. None if it needs a computed field."""
    where, values = query.clause()
    if where:
        return where, list(values)
    if isinstance(query, queries.NotQuery):
        inner = in_sql(lib, query.subquery, model)
        return inner and (f"NOT ({inner[0]})", inner[1])
    if isinstance(query, queries.AndQuery | queries.OrQuery):
        clauses = [clause for part in query.subqueries if (clause := in_sql(lib, part, model))]
        if len(clauses) < len(query.subqueries):
            return None
        joiner = " AND " if isinstance(query, queries.AndQuery) else " OR "
        return joiner.join(f"({where})" for where, _ in clauses), [v for _, values in clauses for v in values]
    if model is Item and isinstance(query, queries.FieldQuery) and is_flexible(query.field_name):
        return flexible_clause(lib, query)
    return None


def is_flexible(field: str) -> bool:
    return not any(field in known for known in (Item.all_db_fields, Item._getters(), Album._getters(), Item._queries))


def flexible_clause(lib: Library, query: queries.FieldQuery[Any]) -> Clause:
    """Lets beets match each distinct value once, not each item."""
    field = query.field_name
    with lib.transaction() as tx:
        rows = tx.query(
            "SELECT value FROM item_attributes WHERE key = ? UNION SELECT value FROM album_attributes WHERE key = ?",
            [field, field],
        )
    probe, matching = Item(), []
    absent_matches = query.match(probe)
    for (text,) in rows:
        probe[field] = Item._type(field).from_sql(text)
        if isinstance(text, str) and query.match(probe):
            matching.append(text)
    clause = f"iif({flexible_value()} IS NULL, ?, {flexible_value()} {IN_LIST})"
    return clause, [field, field, absent_matches, field, field, as_list(matching)]
