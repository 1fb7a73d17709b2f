"""The default method: rules weighed by their evidence, and calibrated by planting errors."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ...catalog import Catalog
from ...ragged import Ints, distinct
from ...text import plural
from ..verdicts import STRONGEST_RULES, Explanation, Judgement, Rule
from .case import Case, Ear, Sound
from .faults import Speller
from .knowledge import Knowledge
from .listing import artist_rules, explanations, rules_between
from .model import Model, learn
from .sentencing import Sentencing
from .weighing import gather


class Weighted:
    def __init__(self, model: Model, ears: Mapping[str, Ear], basis: str, case: Case | None = None) -> None:
        self.model, self.ears, self.basis = model, ears, basis
        self.learned_case = case
        self.spellers: dict[str, Speller] = {}

    @classmethod
    def learn(cls, catalog: Catalog, sound: Sound | None = None) -> Weighted:
        case = Case(catalog, sound)
        ears = case.train_ears()
        case.listen(ears)
        return cls(learn(case.around), ears, basis_of(case, bool(ears)), case)

    def case_of(self, catalog: Catalog, sound: Sound | None) -> Case:
        if self.learned_case and self.learned_case.catalog is catalog:
            return self.learned_case
        case = Case(catalog, sound)
        case.listen(self.ears)
        return case

    def judge(
        self, catalog: Catalog, sound: Sound | None = None, rows: Ints | None = None, trust_experts: bool = True
    ) -> Judgement:
        """With `rows`, the other tracks are evidence only."""
        case = self.case_of(catalog, sound)
        wanted = None if rows is None else np.isin(case.sheet.claims.part, case.sheet.part[case.unit[rows]])
        findings = gather(case, self.model, wanted)
        typos = self.typos(case, case.sheet.claims.token if wanted is None else case.sheet.claims.token[wanted])
        judgement = Sentencing(case, findings, typos, trust_experts).judgement(self.basis)
        if rows is not None:
            return judgement.only(catalog.ids[rows])
        return replace(judgement, rules=self.rules(catalog, most=STRONGEST_RULES))

    def typos(self, case: Case, tokens: Ints) -> dict[int, str]:
        """What was meant by each of these tokens that is a typo."""
        found: dict[int, str] = {}
        tokens = distinct(tokens)
        for number, field in enumerate(case.tokens.judged):
            names = {case.tokens.names[token]: token for token in tokens[case.tokens.field[tokens] == number].tolist()}
            if field not in self.spellers:
                self.spellers[field] = Speller(self.model.knowledge, field)
            found |= {names[name]: meant for name, meant in self.spellers[field].corrections(names).items()}
        return found

    def explain(self, catalog: Catalog, sound: Sound | None, rows: Ints) -> list[Explanation]:
        return list(explanations(self.case_of(catalog, sound), self.model, rows))

    def rules(self, catalog: Catalog, about: Collection[str] | None = None, most: int | None = None) -> list[Rule]:
        """The artists' habits, then the rules between tags. `about` holds folded keys."""
        case, knowledge = self.case_of(catalog, None), self.model.knowledge
        masks = [
            None if about is None else np.array([key in about for _, key in keys], bool)
            for keys in (case.tokens.keys, knowledge.keys[: knowledge.common])
        ]
        between = rules_between(knowledge, list(case.tokens.judged), masks[1], most)
        habits = artist_rules(case, masks[0], most and max(most // 4, most - len(between)))
        return [*habits, *between][:most]

    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Plain data: a header for JSON, and arrays."""
        tables = {field.name: getattr(self.model.knowledge, field.name) for field in fields(Knowledge)}
        header = {name: tables.pop(name) for name in ("keys", "names")}
        header |= {"basis": self.basis, "ears": {field: [ear.keys, ear.names] for field, ear in self.ears.items()}}
        groups = {"knowledge": tables, "weights": self.model.weights}
        groups |= {f"ear {field}": ear.model.arrays() for field, ear in self.ears.items()}
        return header, {f"{group}/{name}": array for group, held in groups.items() for name, array in held.items()}

    @classmethod
    def unpack(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Weighted:
        def group(name: str) -> dict[str, Any]:
            return {key.removeprefix(f"{name}/"): a for key, a in arrays.items() if key.startswith(f"{name}/")}

        ears = {}
        for field, (keys, names) in header["ears"].items():
            from ...audio.evidence import SoundModel

            ears[field] = Ear(SoundModel.from_arrays(group(f"ear {field}")), list(map(tuple, keys)), names)
        knowledge = Knowledge(keys=list(map(tuple, header["keys"])), names=header["names"], **group("knowledge"))
        return cls(Model(knowledge, group("weights")), ears, header["basis"])


def basis_of(case: Case, heard: bool) -> str:
    sheet = case.around.sheet
    tagged = sheet.unit_tags[:, : len(case.tokens.judged)].any(axis=1)
    albums, experts = (
        len(np.unique(sheet.parts.album[sheet.part[units]])) for units in (tagged, tagged & sheet.expert)
    )
    source = f"{plural(albums, 'album')}, {experts:,} of them expert"
    if not experts:
        source = f"the whole library ({plural(albums, 'album')}), as no track is marked expert"
    sound = f", and from the sound of {plural(len(case.sound.rows), 'track')}" if heard and case.sound else ""
    return f"Learned from {source}{sound}."
