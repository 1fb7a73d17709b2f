"""The plugin's fields, and how lists of values are stored in a field."""

from __future__ import annotations

from collections.abc import Sequence

from beets.dbcore import types
from beets.library import Item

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


def split_stored(text: str) -> tuple[str, ...]:
    """The values in a field's text. As in beets, its own delimiter wins over `; `."""
    if not text:
        return ()
    return tuple(text.split(types.MULTI_VALUE_DELIMITER if types.MULTI_VALUE_DELIMITER in text else JOINER))


def join_stored(field: str, values: Sequence[str]) -> str:
    """The text that the database holds for these values."""
    kind = Item._fields.get(field)
    return (kind.db_delimiter if isinstance(kind, types.DelimitedString) else JOINER).join(values)
