"""Stamps: marks that hold only while a track keeps the tags that they were made for.

A stamp is the value of `tagverify_reviewed` (an expert mark beside it lapses with it), `tagverify_kept` or
`tagverify_predicted`. It is JSON: `{"v": 1, "tags": {"genres": ["Jazz"]}}`.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ..tags.values import keys_of

VERSION = 1


def stamp(tags: Mapping[str, Sequence[str]], earlier: str = "") -> str:
    """A stamp for these fields' values. It keeps what an earlier stamp says of other fields."""
    merged = {**stamped(earlier), **{field: list(values) for field, values in tags.items()}}
    return json.dumps({"v": VERSION, "tags": merged}, ensure_ascii=False, sort_keys=True)


@lru_cache(maxsize=1 << 14)
def stamped(text: str) -> Mapping[str, Sequence[str]]:
    """The values that a stamp was made for, by field. Anything else in the field stands for nothing."""
    try:
        return {str(field): [str(value) for value in values] for field, values in json.loads(text)["tags"].items()}
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}


def holding(text: str, tags: Mapping[str, Sequence[str]]) -> set[str]:
    """The fields for which a stamp still holds. A new spelling is no change, nor is a field not given."""
    return {
        field
        for field, values in stamped(text).items()
        if field not in tags or keys_of(values, field) == keys_of(tags[field], field)
    }


def holds(text: str, tags: Mapping[str, Sequence[str]]) -> bool:
    """Whether a stamp still holds for every field in it."""
    return 0 < len(holding(text, tags)) == len(stamped(text))
