"""From scores to a significance table: which cell is best in its row, and which get a mark."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from modelcmp.analysis.methods.choice import gather_evidence
from modelcmp.analysis.methods.records import Method
from modelcmp.analysis.methods.rules import Rules
from modelcmp.analysis.reporting.table import Table
from modelcmp.analysis.reporting.table_layout import lay_out
from modelcmp.analysis.samples.sample import NoTestError
from modelcmp.analysis.samples.selection import ScoresLike, Selection, as_scores, select
from modelcmp.analysis.samples.split_scores import make_sample, rows_by_dataset
from modelcmp.analysis.verdicts.pairs import judge_pairs
from modelcmp.errors import InputError, check_count, warn
from modelcmp.stats.ties import differences
from modelcmp.wording import listed


def significance_table(
    scores: ScoresLike,
    *,
    metric: str | None = None,
    control: str | None = None,
    alpha: float = 0.05,
    test: str | None = None,
    correction: str = "holm",
    digits: int | None = None,
) -> Table:
    """Tabulate mean ± sd by dataset and model, marking significant differences in each row.

    Args:
        scores: `Scores`, a file of them, or a DataFrame.
        metric: Keeps the datasets that have this metric. By default each dataset's first is used.
        control: The model that marks refer to. By default they refer to the row's best and, as that
            is picked from the data, the correction covers all pairs of the row.
        alpha: The significance level within a row.
        test: A test that fits the design; by default the design's own.
        correction: As in `stats.adjust_pvalues`.
        digits: Decimal places. By default, those that suit each row's size.
    """
    if digits is not None:
        check_count("digits", digits, minimum=0)
    selection = select(as_scores(scores), metric)
    rules = Rules(test=test, alpha=alpha, control=control, correction=correction)
    rules.check_models(selection.scores.models)
    marker = _Marker(selection, rules)
    means, deviations = selection.cells()
    if (
        selection.scores.design.is_leave_one_out
    ):  # a spread of single rows would not be one of scores
        deviations *= np.nan
    cells = pd.concat(
        [
            marker.row(dataset, rows, means.loc[dataset], deviations.loc[dataset])
            for dataset, rows in rows_by_dataset(selection)
        ],
        ignore_index=True,
    )
    for caution in marker.cautions:
        warn(caution)
    grid = lay_out(cells, selection, rules, marker.notes(), digits)
    return Table(cells=cells, methods=tuple(marker.methods.values()), grid=grid)


@dataclass
class _Marker:
    """Tests one row after another, and gathers what the footnote has to say about them."""

    selection: Selection
    rules: Rules
    cautions: dict[str, None] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    datasets_by_note: dict[str, list[str]] = field(default_factory=dict)

    def row(
        self, dataset: str, rows: pd.DataFrame, means: pd.Series, sd: pd.Series
    ) -> pd.DataFrame:
        oriented = self.selection.sign(dataset) * means
        best = pd.Series(differences(oriented, oriented.max()) == 0, means.index)
        columns = {"dataset": dataset, "model": means.index}
        columns |= {"metric": self.selection.metric_of[dataset], "mean": means, "sd": sd}
        columns |= {
            "best": best,
            "reference": "",
            "test": "",
            "adjusted_pvalue": np.nan,
            "mark": "",
        }
        row = pd.DataFrame(columns)
        present = list(means.dropna().index)
        # Of models that tie for best, the first by name: the order of the columns plays no part.
        reference = self.rules.control or min(best.index[best], default="")
        if reference not in present or len(present) < 2:
            return row
        row["reference"] = reference
        try:
            self._mark(row, dataset, rows, present, reference)
        except NoTestError as reason:
            if self.rules.test is not None:
                raise InputError(f"Dataset {dataset!r}: {reason}") from reason
            self._note(f"No marks. {reason}", dataset)
        return row

    def _mark(
        self, row: pd.DataFrame, dataset: str, rows: pd.DataFrame, models: list[str], reference: str
    ) -> None:
        sample = make_sample(self.selection, dataset, rows, models)
        pairs = self.rules.pairs_of(models)
        evidence = gather_evidence(sample, self.rules)
        if evidence.test is None:
            raise NoTestError(evidence.notes[0])
        sign = self.selection.sign(dataset)
        judged = judge_pairs(pairs, [evidence], self.rules, higher_is_better=sign > 0)
        turned = judged.rename(columns={"first": "second", "second": "first"})
        both_ways = pd.concat([judged, turned.assign(difference=-judged["difference"])])
        against = both_ways[both_ways["second"] == reference].set_index("first")
        way = np.where(sign * against["difference"] > 0, "better", "worse")
        row.loc[models, "test"] = evidence.test.name
        self.methods[evidence.test.name] = evidence.test
        row.loc[against.index, "adjusted_pvalue"] = against["adjusted_pvalue"]
        row.loc[against.index, "mark"] = np.where(against["significant"], way, "")
        self.cautions |= dict.fromkeys(evidence.cautions)
        design = replace(sample.design, stratified=False)
        notes = [f"Marks: {evidence.title}, on {design}.", *evidence.cautions, *evidence.notes]
        if against["pvalue"].isna().any():
            notes.append(
                "A difference with zero variance has no p-value, so it gets no mark and counts as "
                "no win, tie or loss."
            )
        for note in notes:
            self._note(note, dataset)

    def _note(self, note: str, dataset: str) -> None:
        self.datasets_by_note.setdefault(note, []).append(dataset)

    def notes(self) -> list[str]:
        """Each note once, with its datasets unless it holds for all that got so far."""
        everywhere = len(set().union(*self.datasets_by_note.values()))
        return [
            note if len(datasets) == everywhere else f"On {listed(datasets, 4)} only: {note}"
            for note, datasets in self.datasets_by_note.items()
        ]
