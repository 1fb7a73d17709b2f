"""Association rules between the tags of a track, such as Metal → Angry. Expert albums count most."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, hstack

from ...arrays import Floats, Ints, Mask, totals
from ...judgement import Rule, Statement
from ...tags import GENRES, MOOD
from ...tags.encoding import DECADE, Token, labelled
from ..assignments import Assignments
from ..context import Context, products_by_fold, without_each_fold
from ..sparse import binary, entry_rows, masked, one_per_row, row_maxima, row_sums, scale_rows, split_by_fold
from .base import AllEvidence, Evidence, Source
from .votes import some_of

EXPERT_WEIGHT = 2.0
FEWEST_EXPECTED = FEWEST_AGREEING = 3
"""A rule against needs so many albums that would hold both sides by chance, and a rule for so many that do."""
SLIGHTEST_LIFT = np.log(1.5)
RIDGE, STIFF_RIDGE = 25.0, 150.0
ODDS_FACTOR = 0.7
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
            holds = binary(holds)[:, common]
            return products_by_fold(holds, holds, folds), products_by_fold(holds, has_field, folds)[..., fields]

        (together, holding), (expert_together, expert_holding) = counts(None), counts(groups.expert)
        weighted = without_each_fold(together + (EXPERT_WEIGHT - 1) * expert_together)
        weighted *= together.sum() / max(together.sum() + (EXPERT_WEIGHT - 1) * expert_together.sum(), 1)
        lift, expected = zip(*(lifts(fold, fields) for fold in weighted), strict=True)

        votes = groups.size / totals(groups.credit, groups.size, len(folds))[groups.credit]
        held = with_intercept(table.votes[:, common])
        grams = without_each_fold(products_by_fold(scale_rows(held, votes), held, folds[groups.credit])).astype(float)
        base = (grams[:, -1, :-1] + 0.5) / (grams[:, -1, -1:] + 1)
        return {
            # By fold, each counted without it.
            "lift": np.array(lift, np.float32),
            "expected": np.array(expected, np.float32),
            "base": base.astype(np.float32),
            "ridge": np.array([regressions(gram, RIDGE) for gram in grams], np.float32),
            "odds": np.array(list(map(discriminants, grams, base)), np.float32),
            # Of the whole library, as the user is shown them.
            "together": together.sum(axis=0).astype(np.int32),
            "holding": holding.sum(axis=0).astype(np.int32),
            "expert_together": expert_together.sum(axis=0).astype(np.int32),
            "expert_holding": expert_holding.sum(axis=0).astype(np.int32),
        }

    @property
    def keys(self) -> list[Token]:
        return self.context.statistics.keys[: self.context.statistics.common]

    def antecedents(self, asked: Assignments) -> csr_array:
        """Rows by common tags: the share of the row's tracks that hold each."""
        column = self.context.column
        common = masked(asked.beside, column[asked.beside.indices] >= 0)
        return csr_array((common.data, column[common.indices], common.indptr), (len(asked), len(self.keys)))

    def consequents(self, field: int) -> Ints:
        return np.flatnonzero([name == self.table.fields[field] for name, _ in self.keys])

    def predicted(self, table: str, given: csr_array, folds: Ints, targets: Ints) -> Floats:
        """Rows by `targets`: the output of each row's fold's regressions."""
        weights = self.learned[table][..., targets].reshape(-1, len(targets))
        outputs: Floats = split_by_fold(with_intercept(given), folds) @ weights
        return outputs

    def evidence(self, asked: Assignments, earlier: AllEvidence) -> Evidence | None:
        if not len(targets := self.consequents(asked.field)):
            return None
        context, learned, folds = self.context, self.learned, asked.fold
        column = context.column[asked.tag]
        given = scale_rows(self.antecedents(asked), column >= 0)
        rows = entry_rows(given)
        rule = given.indices, column[rows]
        lift, expected = given.data * learned["lift"][folds[rows], *rule], learned["expected"][folds[rows], *rule]
        # The user is shown the counts of all folds, so these must agree with a rule too.
        confidence = (learned["together"][rule] + 1e-9) / (learned["holding"][rule] + 1e-9)
        shown_lift = np.log(confidence * (context.statistics.tagged / context.statistics.albums.clip(1))[rule[1]])
        # A date alone is no reason, as any genre can be played in any year. Nor does an occasion exclude a genre.
        is_reason = np.array([field != DECADE for field, _ in self.keys])[given.indices] & (given.data >= 0.5)
        is_occasion = np.isin(given.indices, context.column[context.similarity.occasion]) & asked.is_genre
        is_against = is_reason & ~is_occasion & (expected >= FEWEST_EXPECTED) & (shown_lift < -SLIGHTEST_LIFT)
        is_for = is_reason & (learned["together"][rule] > FEWEST_AGREEING) & (shown_lift > SLIGHTEST_LIFT)
        against, in_favour = row_maxima(given, -lift * is_against), row_maxima(given, lift * is_for)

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
            # Had the tag been put in by mistake, the others would predict the one whose place it took.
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
        likely = self.predicted("ridge", self.antecedents(asked), asked.fold, targets) >= LIKELY
        tags = np.flatnonzero(np.isin(self.context.column, targets))
        columns = np.searchsorted(targets, self.context.column[tags])
        return csr_array(likely[:, columns]) @ one_per_row(tags, len(self.table))

    def counts(self, given: int, implied: int) -> list[int]:
        names = ("together", "holding", "expert_holding", "expert_together")
        return [int(self.learned[name][given, implied]) for name in names]

    def sentence(self, given: int, implied: int, against: bool) -> str:
        statistics = self.context.statistics
        field, tag = statistics.keys[given][0], statistics.names[implied]
        how = {DECADE: "from the", GENRES: "tagged", MOOD: "tagged"}.get(field, f"with {field}")
        together, holding, experts, experts_agreeing = self.counts(given, implied)
        text = some_of(together, holding, f"the {holding:,} albums {how} {statistics.names[given]}", tag)
        share = statistics.albums[implied] / statistics.tagged[implied]
        usual = f"{share:.0%}" if share >= 0.01 else f"{np.ceil(share * 1000) / 1000:.1%}"
        among = f"{experts_agreeing:,} of the {experts:,} expert ones; " if experts else ""
        if against:
            return f"{'only ' * (together > 0)}{text} ({among}{usual} of all are)"
        return f"{text} ({among}only {usual} of all are)"

    def rules_met(self, asked: Assignments, row: int) -> list[Statement]:
        """The single rules that bear on a row, each with the log of its lift."""
        column = self.context.column[asked.tag[row]]
        given = self.antecedents(asked.take(np.array([row]))).indices if column >= 0 else []
        lifts, shown = self.learned["lift"][asked.fold[row]], self.shown()
        return sorted(
            Statement(float(lifts[tag, column]), self.sentence(tag, column, against=shown[tag, column] < 0))
            for tag in given
            if shown[tag, column] * lifts[tag, column] > 0
        )

    def shown(self) -> Floats:
        """1 for a rule that the whole library's counts agree with, -1 for such a rule against, else 0."""
        learned, statistics = self.learned, self.context.statistics
        lift, expected = learned["lift"].mean(axis=0), learned["expected"].mean(axis=0)
        rates = (statistics.albums / statistics.tagged.clip(1))[: statistics.common]
        enough = np.where(lift > 0, learned["together"] >= FEWEST_AGREEING, expected >= FEWEST_EXPECTED)
        agrees = np.sign(learned["together"] - rates * learned["holding"]) == np.sign(lift)
        signs: Floats = np.sign(lift) * (enough & agrees & (np.abs(lift) >= SLIGHTEST_LIFT))
        return signs

    def rules(self, about: Mask | None) -> Iterator[Rule]:
        """Those that conclude a judged tag, strongest first. `about` picks the tags of `Statistics` that they name."""
        learned, statistics = self.learned, self.context.statistics
        lift, expected, keys = learned["lift"].mean(axis=0), learned["expected"].mean(axis=0), self.keys
        wanted = (self.shown() != 0) & np.array([field in self.table.judged for field, _ in keys], bool)
        if about is not None:
            wanted &= about[: len(keys)] | about[: len(keys), None]
        rows, columns = np.nonzero(wanted)
        order = np.argsort(-np.abs((learned["together"] - expected) * lift)[rows, columns], kind="stable")
        for rule in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            given, implied = ((labelled(keys[tag], statistics.names[tag]),) for tag in rule)
            together, holding, *experts = self.counts(*rule)
            support, confidence = together / int(statistics.tagged[rule[1]]), together / max(holding, 1)
            yield Rule(given, implied, support, confidence, float(np.exp(lift[rule])), holding, together, *experts)


def with_intercept(matrix: csr_array) -> csr_array:
    return hstack([matrix, csr_array(np.ones((matrix.shape[0], 1), np.float32))], format="csr")


def lifts(together: Floats, fields: Ints) -> tuple[Floats, Floats]:
    """The log of each rule's smoothed lift, and how many albums would hold both sides by chance."""
    apart, same_field = 1 - np.eye(len(fields), dtype=np.float32), (fields[:, None] == fields).astype(np.float32)
    rates = apart * (together.diagonal() + 0.5)
    # Only tags seen beside the antecedent count, so one genre an album yields no rule against a second.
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
    slope = ODDS_FACTOR * (with_tag - without).clip(0) / spread
    odds: Floats = weights * slope
    odds[-1] += np.log(base / (1 - base)) - slope * (with_tag + without) / 2
    return odds
