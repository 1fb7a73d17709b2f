"""`beet tagverify --explain`: every rule for and against."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..library.borrowing import with_experts_from
from ..library.models import learn_method, sound_of
from ..library.reading import read_catalog
from ..library.verifying import current_method

if TYPE_CHECKING:
    from beets.library import Library

    from ..catalog import Catalog
    from ..judgement import Explanation, Judgement
    from ..settings import Settings


def explain(
    lib: Library, settings: Settings, other: Catalog | None, judgement: Judgement, albums: list[int]
) -> dict[int, list[Explanation]]:
    """For each of these albums, its tags' explanations, the most doubtful first."""
    catalog = read_catalog(lib, settings)
    sound = sound_of(lib, settings, catalog)
    rows = catalog.rows_of(judgement.ids[np.isin(judgement.albums, albums)])
    if other is None:
        method = current_method(lib, settings, catalog)
    else:
        catalog = with_experts_from(catalog, other)
        method = learn_method(lib, catalog, settings, sound)
    explained: dict[int, list[Explanation]] = {album: [] for album in albums}
    for explanation in sorted(method.explain(catalog, sound, rows), key=lambda found: found.score):
        explained.setdefault(explanation.album, []).append(explanation)
    return explained
