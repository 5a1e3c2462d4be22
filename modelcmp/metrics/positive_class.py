"""Signs in the data that the wrong one of two classes is being taken as positive."""

from collections.abc import Collection, Iterator

from modelcmp.metrics.formula import Array
from modelcmp.metrics.ranking import auc, level_counts

_LARGE_MAJORITY = 2 / 3


def doubts_on_positive_class(
    y: Array, positive: Array, scores: Collection[Array] = (), *, could_be_mistaken: bool
) -> Iterator[str]:
    """`positive` marks rows, and `scores` are each model's for that class.

    Its being the majority is a sign only if it `could_be_mistaken`: it was not stated, and matters.
    """
    if positive.all() or not positive.any():
        return
    taken, other = y[[positive.argmax(), positive.argmin()]].tolist()
    if scores and all(auc(*level_counts(positive, each)) < 0.5 for each in scores):
        yield (
            f"Every AUC is under 0.5 with {taken!r} as the positive class. "
            f"If the scores are for {other!r}, pass `pos_label={other!r}`."
        )
    elif could_be_mistaken and positive.mean() > _LARGE_MAJORITY:
        yield (
            f"The positive class is taken to be {taken!r}, which is {positive.mean():.0%} of the "
            f"rows. State it with `pos_label={taken!r}` or `pos_label={other!r}`."
        )
