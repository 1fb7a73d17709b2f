"""Judges the whole library, and stores the verdicts."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from beets.library import Item

from ..configuration import nearest
from ..errors import UserError
from ..judgement import Judgement
from ..tags import MOOD
from .last_run import files_state, outside_state, recall, remember
from .sql import atomic

if TYPE_CHECKING:
    from beets.library import Library

    from ..catalog import Catalog
    from ..settings import Settings
    from .models import Method

Step = Callable[[str], object]


def verify(
    lib: Library, settings: Settings, store: bool = True, other: Catalog | None = None, step: Step = str
) -> Judgement:
    """`other` is a library whose experts stand in for ours. `step` hears of each stage as it begins."""
    outside = outside_state(lib, settings)
    if other is None and (remembered := recall(lib, outside + files_state(lib))):
        return remembered
    # If another program writes while we learn, learn again, and this time hold it off.
    for locked in (False, True):
        version = data_version(lib)
        with atomic(lib) if locked else nullcontext():
            judgement, stored = judge_afresh(lib, settings, store, other, step, None if locked else version)
        if stored or not store:
            break
    state = outside + files_state(lib)
    if store and other is None and data_version(lib) == version:
        remember(lib, judgement, state)
    return judgement


def judge_afresh(
    lib: Library, settings: Settings, store: bool, other: Catalog | None, step: Step, version: int | None
) -> tuple[Judgement, bool]:
    """Also tells whether the verdicts were stored, which they are not if the database has left `version`."""
    from .borrowing import with_experts_from
    from .models import Stored, learn_method, save_model, sound_of
    from .reading import read_catalog
    from .verdict_store import store_verdicts

    step("Reading")
    catalog = read_catalog(lib, settings)
    require_tags(catalog)
    step("Learning")
    joint = catalog if other is None else with_experts_from(catalog, other)
    method = learn_method(lib, joint, settings, sound_of(lib, settings, catalog))
    step("Judging")
    judgement = method.judge(joint).only(catalog.ids)
    if other is not None:
        judgement = replace(judgement, basis=f"Both libraries, on the tags that they share. {judgement.basis}")
    if not store:
        return judgement, False
    step("Storing")
    with atomic(lib) as tx:
        if version not in (None, data_version(lib)):
            return judgement, False
        store_verdicts(tx, judgement, catalog)
    if other is None:
        save_model(lib, settings, Stored(method, len(catalog)))
    return judgement, True


def current_method(lib: Library, settings: Settings, catalog: Catalog) -> Method:
    """The model that `verify` would judge by now. Stores nothing."""
    from .models import learn_method, load_model, sound_of

    if recall(lib, outside_state(lib, settings) + files_state(lib)) and (stored := load_model(lib, settings)):
        return stored.method
    require_tags(catalog)
    return learn_method(lib, catalog, settings, sound_of(lib, settings, catalog))


def require_tags(catalog: Catalog) -> None:
    if not len(catalog):
        raise UserError("the library is empty. Add music with `beet import`.")
    for field, column in catalog.tags.items():
        if field != MOOD and field not in Item._fields and not column.filled.any():
            advice = nearest(field, [MOOD, *Item._fields], "remove it")
            raise UserError(f"tagverify.fields lists {field}, which no track has; {advice}")
    if not any(column.filled.any() for column in catalog.tags.values()):
        raise UserError(
            f"no track has {' or '.join(catalog.tags)}, so there is nothing to check."
            " Tag some first, for instance with the lastgenre plugin, or change tagverify.fields."
        )


def data_version(lib: Library) -> int:
    """Changes when any other connection commits."""
    with lib.transaction() as tx:
        return int(tx.query("PRAGMA data_version")[0][0])
