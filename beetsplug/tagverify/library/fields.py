"""The plugin's fields: their names, types and queries, and how a list is stored in one.

beets would load every item to match a flexible field, so these queries give SQL.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from beets.dbcore import query, types
from beets.library import Album, Item, Library

from ..config import NO, YES
from .sql import Clause, flexible_value

FLAG = "tagverify"
SCORE = "tagverify_score"
PAPER_SCORE = "tagverify_paper_score"
WHY = "tagverify_why"
VERDICT_FIELDS = (FLAG, SCORE, PAPER_SCORE, WHY)

EXPERT = "tagverify_expert"
REVIEWED = "tagverify_reviewed"
KEPT = "tagverify_kept"
PREDICTED = "tagverify_predicted"
MARK_FIELDS = (EXPERT, REVIEWED, KEPT, PREDICTED)
FILE_MOOD = "tagverify_file_mood"
"""The track's mood when it was last read from its file or written to it."""

CONTEXT_FIELDS = ("label", "style")
"""Used as evidence, but not judged."""
PLACING_FIELDS = ("artist", "mb_artistid", "albumartist", "album_id", "album", "year", "original_year")
"""These give a track's artist, album and year."""
YEAR_SQL = "CAST(CASE WHEN original_year > 0 THEN original_year ELSE year END AS INTEGER)"
CREDIT_SQL = (
    "CAST(ifnull({0}.mb_artistid, '') || char(31) || ifnull({0}.artist, '') || char(31) || ifnull({0}.albumartist, '')"
    " AS BLOB)"
)
"""The artist columns of a row of items, joined. As bytes, since invalid UTF-8 would fail the statement."""

JOINER = "; "

FLAG_WORDS = {
    **{code: code for code in ("pta", "gta", "sta", "zta")},
    **{"problematic": "pta", "gray": "gta", "grey": "gta", "sound": "sta", "zero": "zta"},
}


def split_stored(text: str) -> tuple[str, ...]:
    """The values in a field's text. As in beets, its own delimiter wins over `; `."""
    if not text:
        return ()
    return tuple(text.split(types.MULTI_VALUE_DELIMITER if types.MULTI_VALUE_DELIMITER in text else JOINER))


def join_stored(field: str, values: Sequence[str]) -> str:
    """The text that the database holds for these values."""
    kind = Item._fields.get(field)
    return (kind.db_delimiter if isinstance(kind, types.DelimitedString) else JOINER).join(values)


def full_path(lib: Library, stored: bytes) -> bytes:
    """beets stores a path inside the music folder as a relative one."""
    with lib.music_dir_context():
        return bytes(Item._type("path").from_sql(stored))


def is_yes(value: object) -> bool:
    return str(value).strip().lower() in YES


class Mark(types.Boolean):
    """Takes yes or no in any usual form, and shows 1 or 0."""

    def format(self, value: bool) -> str:
        return str(int(is_yes(value)))

    def parse(self, string: str) -> bool:
        return is_yes(string)

    def normalize(self, value: Any) -> bool:
        return is_yes(value)


def among(outer: str, column: str, select: str, by_row: bool) -> str:
    """Tests whether `select` gives the outer id. `by_row` is slower for a whole table, and quicker for a piece."""
    return f"EXISTS ({select} AND {column} = {outer})" if by_row else f"{outer} IN ({select})"


class AttributeQuery(query.FieldQuery[str]):
    """Matches the items whose own value passes a test, or the albums that have such an item."""

    albums: ClassVar[bool] = False

    def value_clause(self) -> Clause:
        raise NotImplementedError

    def accepts(self, item: Any) -> bool:
        raise NotImplementedError

    def item_clause(self, table: str, by_row: bool) -> Clause:
        test, values = self.value_clause()
        passing = f"SELECT entity_id FROM item_attributes WHERE key = ? AND {test}"
        return among(f"{table}.id", "entity_id", passing, by_row), [self.field_name, *values]

    def clause(self, by_row: bool = False) -> Clause:
        if not self.albums:
            return self.item_clause("items", by_row)
        test, values = self.item_clause("track", by_row)
        passing = f"SELECT album_id FROM items track WHERE album_id AND {test}"
        return among("albums.id", "album_id", passing, by_row), values

    def match(self, obj: Any) -> bool:
        return any(map(self.accepts, obj.items())) if isinstance(obj, Album) else self.accepts(obj)


class FlagQuery(AttributeQuery):
    def __init__(self, field_name: str, pattern: str, fast: bool = True) -> None:
        super().__init__(field_name, pattern, fast)
        words = pattern.lower().replace(",", " ").split()
        if any(word not in FLAG_WORDS for word in words):
            raise query.InvalidQueryArgumentValueError(pattern, "pta, gta, sta or zta")
        self.codes = [FLAG_WORDS[word] for word in words or FLAG_WORDS]

    def value_clause(self) -> Clause:
        return f"value IN ({', '.join('?' * len(self.codes))})", self.codes

    def accepts(self, item: Any) -> bool:
        return item.get(FLAG) in self.codes


class ScoreQuery(AttributeQuery):
    def __init__(self, field_name: str, pattern: str, fast: bool = True) -> None:
        super().__init__(field_name, pattern, fast)
        self.range = query.NumericQuery(field_name, pattern)

    def value_clause(self) -> Clause:
        test, values = query.NumericQuery("CAST(value AS REAL)", self.pattern).col_clause()
        return test, list(values)

    def accepts(self, item: Any) -> bool:
        return self.range.match(item)


class WhyQuery(AttributeQuery):
    def value_clause(self) -> Clause:
        test, values = query.SubstringQuery("value", self.pattern).col_clause()
        return test, list(values)

    def accepts(self, item: Any) -> bool:
        return WHY in item and query.SubstringQuery(WHY, self.pattern).match(item)


class ExpertQuery(AttributeQuery):
    """A track with no mark of its own has its album's."""

    def __init__(self, field_name: str, pattern: str, fast: bool = True) -> None:
        super().__init__(field_name, pattern, fast)
        if pattern.strip().lower() not in ("", *YES, *NO):
            raise query.InvalidQueryArgumentValueError(pattern, "1 or 0")
        self.wanted = pattern.strip().lower() not in NO

    def item_clause(self, table: str, by_row: bool) -> Clause:
        marked = f"lower(trim(ifnull({flexible_value(table)}, ''))) IN ({', '.join('?' * len(YES))})"
        return f"({marked}) = ?", [EXPERT, EXPERT, *YES, self.wanted]

    def accepts(self, item: Any) -> bool:
        return is_yes(item.get(EXPERT)) == self.wanted


class AnyTrackQuery(query.FieldQuery[str]):
    """Matches the albums that have a track which another query matches."""

    def __init__(self, tracks: query.FieldQuery[Any]) -> None:
        super().__init__(tracks.field_name, repr(tracks), fast=False)
        self.tracks = tracks

    def match(self, obj: Any) -> bool:
        return any(map(self.tracks.match, obj.items()))


def extend_album_queries() -> None:
    """Makes `-a tagverify:=pta` and `-a tagverify_why::regex` look at the albums' tracks.

    A prefix overrides a field's own query class, and beets gives plugins no way to prevent that.
    """
    usual = Album.field_query

    def field_query(field: str, pattern: str, query_cls: query.FieldQueryType) -> query.FieldQuery[Any]:
        if field in ALBUM_QUERIES and query_cls is not ALBUM_QUERIES[field]:
            return AnyTrackQuery(Item.field_query(field, pattern, query_cls))
        return usual(field, pattern, query_cls)

    Album.field_query = staticmethod(field_query)  # type: ignore[method-assign]


ITEM_TYPES = {SCORE: types.Float(digits=4), PAPER_SCORE: types.INTEGER, EXPERT: Mark()}
ALBUM_TYPES = {EXPERT: ITEM_TYPES[EXPERT]}
ITEM_QUERIES = {FLAG: FlagQuery, SCORE: ScoreQuery, PAPER_SCORE: ScoreQuery, WHY: WhyQuery, EXPERT: ExpertQuery}
ALBUM_QUERIES = {field: type(kind.__name__, (kind,), {"albums": True}) for field, kind in ITEM_QUERIES.items()}
