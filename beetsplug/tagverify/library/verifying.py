"""Judges the whole library, and stores the verdicts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from beets.library import Library

from ..catalog import Catalog
from ..config import Settings
from ..judgement import Judgement
from .last_run import files_state, outside_state, recall, remember
from .selection import expert_query_ids
from .sql import data_version

Step = Callable[[str], object]


def verify(
    lib: Library,
    settings: Settings,
    store: bool = True,
    other: Catalog | None = None,
    step: Step = str,
    warn: Step = str,
) -> Judgement:
    """`other` is a library whose experts stand in for ours. `step` is called with the name of each stage."""
    version, chosen = data_version(lib), expert_query_ids(lib, settings)
    if chosen is not None and not len(chosen):
        warn(f"No track matches tagverify.expert_query, which is {settings.expert_query}.")
    outside = outside_state(lib, settings, chosen)
    if other is None and (remembered := recall(lib, outside + files_state(lib))):
        return remembered
    # Imported here, so that a rerun on an unchanged library does not load them.
    from .models import Checker, Stored, learn_method, save_model
    from .neighbourhood import save_index
    from .reading import read_snapshot, require_tags, with_experts_from
    from .verdict_store import Changes, store_verdicts

    step("Reading")
    snapshot = read_snapshot(lib, settings)
    catalog, changes = snapshot.catalog(chosen), Changes(lib, settings, snapshot)
    del snapshot
    require_tags(catalog)
    step("Learning")
    joint = catalog if other is None else with_experts_from(catalog, other)
    method = learn_method(lib, settings, joint)
    step("Judging")
    judgement = method.judge(joint).only(catalog.ids)
    if other is not None:
        judgement = replace(judgement, basis=f"Both libraries, on the tags that they share. {judgement.basis}")
    if not store:
        return judgement
    step("Storing")
    model = Stored(method, len(catalog))
    if other is None:
        # First, so that a command that edits tracks meanwhile judges them by it.
        save_model(lib, settings, model)
    save_index(lib, catalog)
    store_verdicts(lib, judgement, catalog, changes, version)
    state = outside + files_state(lib)
    if data_version(lib) != version:
        # Another program wrote meanwhile. What it changed is judged again, with its artists' other tracks.
        same, changed = changes.split()
        artists = np.unique(catalog.artist[~np.isin(catalog.ids, same)])
        affected = np.union1d(changed, catalog.ids[np.isin(catalog.artist, artists)])
        if len(affected):
            Checker(lib, settings, model if other is None else None).refresh(affected)
    elif other is None:
        remember(lib, judgement, state)
    return judgement
