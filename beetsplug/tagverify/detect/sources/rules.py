"""Association rules between the tags of a track, such as Metal → Angry. Expert albums count most."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array, hstack

from ...arrays import Floats, Ints, Mask, totals
from ...catalog import FOLDS
from ...judgement import Rule, Statement
from ...tags import GENRES, MOOD
from ...tags.encoding import DECADE, labelled
from ..assignments import Assignments
from ..context import Context
from ..sparse import entry_rows, one_per_row, row_maxima, row_sums, scale_rows, with_data
from ..statistics import products_by_fold, without_each_fold
from .base import Evidence, Source
from .votes import some_of

EXPERT_WEIGHT = 2.0
FEWEST_EXPECTED = FEWEST_AGREEING = 3
"""A rule against needs so many albums that would hold both sides by chance, and a rule for so many that do."""
SLIGHTEST_LIFT = np.log(1.5)
RIDGE, STIFF_RIDGE = 25.0, 150.0
TEMPER = 0.7
"""Log-odds that assume normal outputs are overconfident by about this factor."""
LIKELY = 0.2


class AssociationRules(Source):
    """Its tables have a row for each antecedent and a column for each consequent, both among the common tags."""

    name, title = "rules", "other tags"

    @classmethod
    def learn(cls, context: Context) -> dict[str, Floats]:
        table, size = context.table, context.statistics.common
        common = np.argsort(np.where(context.column < 0, size, context.column), kind="stable")[:size]
        fields, groups, folds = table.field[common], table.groups, table.credits.fold

        def counts(among: Mask | None) -> tuple[Floats, Floats]:
            """By fold: the credits that hold both tags, and those that hold the first and have the second's field."""
            holds = table.credit_tags(table.votes, among)
            has_field = csr_array(table.has_field(holds).astype(np.float32))
            holds = with_data(holds, holds.data > 0)[:, common]
            return products_by_fold(holds, holds, folds), products_by_fold(holds, has_field, folds)[..., fields]

        (together, holding), (expert_together, expert_holding) = counts(None), counts(groups.expert)
        weighted = without_each_fold(together + (EXPERT_WEIGHT - 1) * expert_together)
        weighted *= together.sum() / max(together.sum() + (EXPERT_WEIGHT - 1) * expert_together.sum(), 1)
        lift, expected = zip(*(lifts(fold, fields) for fold in weighted), strict=True)

        votes = groups.size / totals(groups.credit, groups.size, len(folds))[groups.credit]
        held = with_intercept(table.votes[:, common])
        grams = without_each_fold(products_by_fold(scale_rows(held, votes), held, folds[groups.credit])).astype(float)
        base = (grams[:, -1, :-1] + 0.5) / (grams[:, -1, -1:] + 1)
        totalled = {
            "together": together,
            "holding": holding,
            "expert_together": expert_together,
            "expert_holding": expert_holding,
        }
        by_fold = {
            "lift": lift,
            "expected": expected,
            "base": base,
            "ridge": [regressions(gram, RIDGE) for gram in grams],
            "odds": [discriminants(*fold) for fold in zip(grams, base, strict=True)],
        }
        return {name: np.array(tables, np.float32) for name, tables in by_fold.items()} | {
            name: tables.sum(axis=0).astype(np.int32) for name, tables in totalled.items()
        }

    def antecedents(self, asked: Assignments) -> csr_array:
        """Rows by common tags: the share of the row's tracks that hold each."""
        column, beside = self.context.column, asked.beside
        known = with_data(beside, beside.data * (column[beside.indices] >= 0))
        return csr_array(
            (known.data, column[known.indices], known.indptr), (len(asked), self.context.statistics.common)
        )

    def consequents(self, field: int) -> Ints:
        statistics, name = self.context.statistics, self.table.fields[field]
        return np.flatnonzero([key[0] == name for key in statistics.keys[: statistics.common]])

    def predicted(self, table: str, given: csr_array, folds: Ints, targets: Ints) -> Floats:
        """Rows by `targets`: the output of each row's fold's regressions."""
        given = with_intercept(given)
        columns = given.indices + given.shape[1] * folds[entry_rows(given)]
        apart = csr_array((given.data, columns, given.indptr), (len(folds), FOLDS * given.shape[1]))
        outputs: Floats = apart @ self.learned[table][..., targets].reshape(-1, len(targets))
        return outputs

    def evidence(self, asked: Assignments, earlier: Mapping[str, Evidence]) -> Evidence | None:
        if not len(targets := self.consequents(asked.field)):
            return None
        learned, statistics = self.learned, self.context.statistics
        folds, column = self.table.credits.fold[asked.credit], self.context.column[asked.tag]
        given = scale_rows(self.antecedents(asked), column >= 0)
        rows = entry_rows(given)
        rule = given.indices, column[rows]
        lift, expected = given.data * learned["lift"][folds[rows], *rule], learned["expected"][folds[rows], *rule]
        # The user is shown the counts of all folds, so these must bear a rule out too.
        shown = (
            (learned["together"][rule] + 1e-9)
            / (learned["holding"][rule] + 1e-9)
            * (statistics.tagged / statistics.albums.clip(1))[rule[1]]
        )
        # A date alone is no reason, as any genre can be played in any year.
        telling = np.array([field != DECADE for field, _ in statistics.keys[: statistics.common]])[given.indices] & (
            given.data >= 0.5
        )
        occasions = np.isin(given.indices, self.context.column[self.context.similarity.occasion]) & (
            asked.field == self.table.genre_field
        )
        against = row_maxima(
            given, -lift * (telling & ~occasions) * (expected >= FEWEST_EXPECTED) * (np.log(shown) < -SLIGHTEST_LIFT)
        )
        in_favour = row_maxima(
            given, lift * telling * (learned["together"][rule] > FEWEST_AGREEING) * (np.log(shown) > SLIGHTEST_LIFT)
        )

        own = np.arange(len(asked)), np.searchsorted(targets, column)
        base = learned["base"][folds[:, None], targets]
        absent = given[:, targets].toarray() == 0
        absent[own] = False
        chances = self.predicted("ridge", given, folds, targets)
        odds = np.exp(self.predicted("odds", given, folds, targets).clip(-12, 4))
        ratio = chances[own] / base[own]
        regressed = {
            # What all the other tags together say of this one, by a linear and by a logistic estimate.
            "ridge": np.log((ratio + np.sqrt(ratio**2 + 0.04)) / 2 + 0.02),
            "odds": np.log(odds[own] / base[own]),
            # Had the tag been put in by mistake, the others would call for the one whose place it took.
            "called_for": np.log(((odds * absent).sum(axis=1) + 1e-6) / base.sum(axis=1)),
            "missing": (chances * absent).max(axis=1),
        }
        features = {
            "lift": row_sums(given, lift) / np.sqrt(row_sums(given, given.data) + 0.5),
            "highest_lift": row_maxima(given, lift)[0],
            **{name: values * (np.diff(given.indptr) > 0) for name, values in regressed.items()},
        }

        def describe(row: int, objecting: bool) -> str:
            return self.sentence((against if objecting else in_favour)[1][row], column[row], objecting)

        return Evidence(features, in_favour[0] > SLIGHTEST_LIFT, against[0] > SLIGHTEST_LIFT, describe)

    def candidates(self, asked: Assignments) -> csr_array | None:
        if not len(targets := self.consequents(asked.field)):
            return None
        likely = (
            self.predicted("ridge", self.antecedents(asked), self.table.credits.fold[asked.credit], targets) >= LIKELY
        )
        tags = np.flatnonzero(np.isin(self.context.column, targets))
        return csr_array(likely[:, np.searchsorted(targets, self.context.column[tags])]) @ one_per_row(
            tags, len(self.table)
        )

    def sentence(self, given: int, implied: int, against: bool) -> str:
        statistics, learned = self.context.statistics, self.learned
        field, tag = statistics.keys[given][0], statistics.names[implied]
        how = {DECADE: "from the", GENRES: "tagged", MOOD: "tagged"}.get(field, f"with {field}")
        together, holding, experts_agreeing, experts = (
            int(learned[name][given, implied]) for name in ("together", "holding", "expert_together", "expert_holding")
        )
        text = some_of(together, holding, f"the {holding:,} albums {how} {statistics.names[given]}", tag)
        share = statistics.albums[implied] / statistics.tagged[implied]
        usual = f"{share:.0%}" if share >= 0.01 else f"{np.ceil(share * 1000) / 1000:.1%}"
        among = f"{experts_agreeing:,} of the {experts:,} expert ones; " if experts else ""
        return (
            f"only {text} ({among}{usual} of all are)"
            if against and together
            else f"{text} ({among}{'' if against else 'only '}{usual} of all are)"
        )

    def rules_met(self, asked: Assignments, row: int) -> list[Statement]:
        """The single rules that bear on a row, each with the log of its lift."""
        column, fold = self.context.column[asked.tag[row]], self.table.credits.fold[asked.credit[row]]
        given = self.antecedents(asked.take(np.array([row]))).indices if column >= 0 else []
        shown = self.shown()
        return sorted(
            Statement(lift, self.sentence(antecedent, column, against=lift < 0))
            for antecedent in given
            if shown[antecedent, column] * (lift := float(self.learned["lift"][fold, antecedent, column])) > 0
        )

    def shown(self) -> Floats:
        """1 for a rule that the plain counts bear out, -1 for such a rule against, else 0."""
        learned, statistics = self.learned, self.context.statistics
        lift, expected = learned["lift"].mean(axis=0), learned["expected"].mean(axis=0)
        rates = (statistics.albums / statistics.tagged.clip(1))[: statistics.common]
        enough = np.where(lift > 0, learned["together"] >= FEWEST_AGREEING, expected >= FEWEST_EXPECTED)
        borne_out = np.sign(learned["together"] - rates * learned["holding"]) == np.sign(lift)
        signs: Floats = np.sign(lift) * (enough & borne_out & (np.abs(lift) >= SLIGHTEST_LIFT))
        return signs

    def rules(self, about: Mask | None) -> Iterator[Rule]:
        """Those that conclude a judged tag, most telling first. `about` picks tags of the statistics that they name."""
        learned, statistics = self.learned, self.context.statistics
        lift, expected, keys = (
            learned["lift"].mean(axis=0),
            learned["expected"].mean(axis=0),
            statistics.keys[: statistics.common],
        )
        wanted = (self.shown() != 0) & np.array([field in self.table.judged for field, _ in keys], bool)
        rows, columns = np.nonzero(
            wanted if about is None else wanted & (about[: len(keys)] | about[: len(keys), None])
        )
        order = np.argsort(-np.abs((learned["together"] - expected) * lift)[rows, columns], kind="stable")
        for rule in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            given, implied = ((labelled(keys[tag], statistics.names[tag]),) for tag in rule)
            together, holding = int(learned["together"][rule]), int(learned["holding"][rule])
            experts = int(learned["expert_holding"][rule]), int(learned["expert_together"][rule])
            shares = together / int(statistics.tagged[rule[1]]), together / max(holding, 1), float(np.exp(lift[rule]))
            yield Rule(given, implied, *shares, holding, together, *experts)


def with_intercept(matrix: csr_array) -> csr_array:
    return hstack([matrix, csr_array(np.ones((matrix.shape[0], 1), np.float32))], format="csr")


def lifts(together: Floats, fields: Ints) -> tuple[Floats, Floats]:
    """The log of each rule's smoothed lift, and how many albums would hold both sides by chance."""
    apart, same_field = 1 - np.eye(len(fields), dtype=np.float32), (fields[:, None] == fields).astype(np.float32)
    rates = apart * (together.diagonal() + 0.5)
    # Chance deals out the tags seen beside the antecedent, so one genre an album yields no rule against a second.
    expected = (together * apart) @ same_field * rates / (rates @ same_field).clip(1e-9)
    return np.log((together * apart + 1) / (expected + 1)), expected


def regressions(gram: Floats, penalty: float) -> Floats:
    """The ridge regression of every tag on all the others, from one inverse. The last row is the intercept."""
    size = len(gram) - 1
    inverse = np.linalg.inv(gram + np.diag([*[penalty] * size, 1e-3]))
    weights: Floats = -inverse[:, :size] / np.diag(inverse)[:size]
    np.fill_diagonal(weights, 0)
    return weights


def discriminants(gram: Floats, base: Floats) -> Floats:
    """Regressions that give log-odds, taking each one's output as normal with and without its tag."""
    weights, count = regressions(gram, STIFF_RIDGE), gram[-1, -1] + 1
    moments = gram @ weights
    mean, with_tag = (moments[-1] + 0.5) / count, (np.diag(moments) + 0.5 * base) / (base * count)
    without = (mean - base * with_tag) / (1 - base)
    between = base * with_tag**2 + (1 - base) * without**2
    spread = ((weights * moments).sum(axis=0) / count - between).clip(0) + base * (1 - base) / count
    slope = TEMPER * (with_tag - without).clip(0) / spread
    odds: Floats = weights * slope
    odds[-1] += np.log(base / (1 - base)) - slope * (with_tag + without) / 2
    return odds
