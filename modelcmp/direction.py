"""The direction of a metric, as far as its name implies one.

The last noun of an English name says what it measures: a Brier skill score is not a Brier
score, nor a Jaccard distance a Jaccard index. So an unknown word after a metric leaves the
direction open. A word before it only narrows it down, unless it is one of the few that reverse it.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from modelcmp.errors import InputError

# A term matches one or more whole words run together: "logloss" is log_loss and LogLoss too.
_VOCABULARY = {
    "higher": """
        acc accuracy accuracies bacc balacc correct precision recall sensitivity specificity
        f1 f2 fbeta fscore fmeasure f1score auc auroc aucroc rocauc auprc aupr aucpr prauc
        areaunderroc areaunderprc ap map gmean mcc matthews kappa jaccard iou miou dice
        tpr tnr ppv npv truepositive truepositives truenegative truenegatives tprate tnrate
        negativepredictivevalue positivepredictivevalue positivelikelihoodratio breakevenpoint
        r2 rsq rsquared explainedvariance correlation corr corrcoef rankcorrelation rankic pearson
        spearman kendall concordance cindex likelihood loglikelihood loglik elbo
        ndcg dcg mrr reciprocalrank hitrate hits bleu rouge rougel meteor chrf exactmatch psnr ssim
        ari nmi randscore randindex mutualinfo mutualinformation vmeasure silhouette homogeneity
        completeness fowlkesmallows calinskiharabasz reward winrate successrate throughput speedup
        passed resolved solved purity passatk
    """,
    "lower": """
        err error errors errorrate oneerror incorrect misclassification misclassified mmce ce
        loss losses logloss mlogloss crossentropy nll brier mbrier bbrier deviance perplexity ppl
        mse rmse nmse nrmse msle rmsle mae nmae medae mape smape wape wmape mase rmsse rae rrse sse
        wql wis qlike ae msis crps ece wer cer eer fid lpips rmsd editdistance
        rmspe owa pinball absrel minade minfde hausdorff hausdorffdistance hd95 chamferdistance
        kld kldivergence bpc bpb bitsperbyte bitspercharacter
        fpr fnr fdr falsepositive falsepositives falsenegative falsenegatives falsealarm
        falsediscovery negativelikelihoodratio aic bic daviesbouldin regret
        neglikelihood negloglikelihood negativeloglikelihood
    """,
    # Lower too, but these are everyday words, which any other may change: survival time.
    "cost": """
        time times runtime walltime duration latency elapsed seconds secs memory cost rank ranks
    """,
    # Metrics that point either way, depending on the field.
    "either": "coverage",
    # After a loss, these make it a share of the loss that was avoided.
    "skill": "skill explained d2",
    "negative": "neg negative negated",
    "complement": "oneminus 1minus 100minus",
    # Beside one of these, a name may mean anything: accuracy_drop, loss_std, delta_auc.
    "unsure": """
        sd std stdev stddev se sem stderr standarderror var variance deviation diff difference delta
        δ gap drop change gain reduction reduced improvement increase decrease decay saved saving
        savings ratio weight inverse inv reciprocal not non minus over per to vs excess interval
        intervals rank1 rank5 rank10 featuremap lost missed avoided forgetting degradation attack
    """,
    # These say on which rows, how averaged or in which unit, and leave the direction alone.
    "neutral": """
        test testing val valid validation train training eval evaluation dev cv oob oof holdout
        best final last mean avg average averaged median overall total min max macro micro weighted
        is samples balanced binary multiclass perclass nonzero ovr ovo top k at epoch step fold
        all score scores rate value values result results metric metrics measure index coefficient
        coef percent percentage pct norm normalized normalised adjusted log ln root squared absolute
        relative standard roc pr curve classif classification regr regression the r f l rho tau
        fit predict prediction inference run running execution cpu usercpu gpu wall clock peak usage
        s sec ms millis minutes h hours mb gb db hamming ranking subset poisson gamma
    """,
}
_KINDS = {term: kind for kind, terms in _VOCABULARY.items() for term in terms.split()}
_METRICS = ("higher", "lower", "cost", "either")
_LONGEST_TERM = 4
_TITLE_LENGTH = 150
_WORD = re.compile(r"\d+|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
# What follows one of these says where or of what the metric was measured.
_PLACE = re.compile(r"(?i)(?<=[\w)%])[ _](?:on|of|for|in|by|across|after)[ _].*")
_CLAUSE_END = re.compile(r"(?i)[.,:;()\[\]—–]|\b(?:on|of|for|in|by|across|over|per|shows?|and)\b")


@lru_cache(maxsize=4096)
def higher_is_better(name: str) -> bool | None:
    """Infer from the whole words of a metric's name whether higher values are better.

    None if the name is unknown or could point either way: a wrong guess is worse than none.

    Examples
    --------
    >>> [higher_is_better(name) for name in ("best_test_acc", "valLoss", "neg_log_loss")]
    [True, False, True]
    >>> higher_is_better("jaccard_distance") is None
    True
    """
    if (stated := stated_direction(name)) is not None:
        return stated
    spelled = re.sub(r"(?<![^\W_])(?<![-.@/])(1|100)\s*[-−–]\s*(?=[^\W\d])", " one minus ", name)
    if re.search(r"(?<![^\W_])1\s*/|^\s*[-−]", spelled):
        return None
    if re.search(r"one minus (nn|shot|gram|step|fold|day|way|best|vs)", spelled.lower()):
        return None  # In "1-NN error", "1-" is not a subtraction.
    kinds = _kinds(spelled)
    directions = {kind == "higher" for kind in kinds if kind in _METRICS[:3]}
    if "unsure" in kinds or len(directions) != 1:
        return None
    (is_higher,) = directions
    own = _kinds(_PLACE.sub("", spelled))
    at = max((at for at, kind in enumerate(own) if kind in _METRICS), default=None)
    if at is None or own[at] == "either" or {"unknown", "negative"} & {*own[at:]}:
        return None
    if "skill" in kinds:
        return True if "lower" in kinds and "negative" not in kinds else None
    if "cost" in kinds and "lower" not in kinds and "unknown" in own:
        return None
    if "negative" in own and is_higher:  # neg_recall may be the recall of the negative class.
        return None
    return is_higher != bool((own.count("negative") + own.count("complement")) % 2)


def settle_directions(
    known: Mapping[str, bool | None], stated: Any, metric: str | None = None
) -> dict[str, bool | None]:
    """The direction of each metric, after the caller's `higher_is_better=`.

    A mapping sets the metrics that it names. One flag cannot be meant for both accuracy and time,
    so it sets those of unknown direction, and reverses the others only if all of them agree.
    Beside `metric=`, one flag is for that metric.

    Examples
    --------
    >>> settle_directions({"accuracy": True, "gini": None}, False)
    {'accuracy': True, 'gini': False}
    """
    if stated is None:
        return dict(known)
    if isinstance(stated, bool) and metric in known:
        stated = {metric: stated}
    flags = stated.values() if isinstance(stated, Mapping) else [stated]
    if any(flag not in (True, False) for flag in flags):
        raise InputError(
            f"`higher_is_better=` takes True, False, or one of them per metric; got {stated!r}."
        )
    if isinstance(stated, Mapping):
        if unknown := stated.keys() - known.keys():
            raise InputError(
                f"`higher_is_better=` names the metric {unknown.pop()!r}, but the scores have "
                f"{', '.join(map(repr, known))}."
            )
        return {**known, **{name: bool(flag) for name, flag in stated.items()}}
    if len(set(known.values())) == 1:
        return dict.fromkeys(known, bool(stated))
    first = next(iter(known))
    if None not in known.values() and known[first] != stated:
        raise InputError(
            f"The metrics {', '.join(known)} point both ways, so one direction cannot hold for "
            f'all. Name the metric, as in `higher_is_better={{"{first}": {stated}}}`.'
        )
    return {name: bool(stated) if way is None else way for name, way in known.items()}


@lru_cache(maxsize=4096)
def stated_direction(text: str) -> bool | None:
    """The direction that an arrow or a phrase such as "lower is better" states."""
    phrase = r"(?<!if )(?<!--)\b(?:{})[ _](?:(?:\w+ )?(?:is|are|the|means|=)[ _])?better(?!=)"
    text = text.lower().replace("_", " ")
    up = re.search(r"↑|⬆|\\uparrow|" + phrase.format("higher|larger|greater|bigger"), text)
    down = re.search(r"↓|⬇|\\downarrow|" + phrase.format("lower|smaller|less"), text)
    return bool(up) if bool(up) != bool(down) else None


def caption_direction(text: str) -> bool | None:
    """The direction of the metric that a title names in a clause of its own.

    Examples
    --------
    >>> [caption_direction(title) for title in ("Test error on UCI", "Time series benchmark")]
    [False, None]
    """
    # Further on, a long caption explains single columns.
    clauses = _CLAUSE_END.split(text[:_TITLE_LENGTH])
    if len(text) > _TITLE_LENGTH:
        clauses.pop()
    # "Reduction in error" is not an error, but "error, mean ± sd" is one.
    if "unsure" in _kinds(re.sub(r"(?i)\b(sd|std|standard deviation|over|per|to|vs)\b", "", text)):
        return None
    named = [clause for clause in clauses if is_metric(clause) and "cost" not in _kinds(clause)]
    # After the first sentence, a time or a rank is likelier that of one column.
    opening = _CLAUSE_END.split(text[:_TITLE_LENGTH].partition(". ")[0])
    directions = set(map(higher_is_better, named or filter(is_metric, opening)))
    return directions.pop() if len(directions) == 1 else None


@lru_cache(maxsize=4096)
def is_metric(name: str) -> bool:
    """Whether the name is a metric and no more: test_accuracy, but not svm_accuracy."""
    return bool(metrics_in(name)) and not {"unknown", "unsure"} & {*_kinds(name)}


def is_cost(name: str) -> bool:
    """Whether the name is that of a time, a rank or the like, which seldom is the main score."""
    return "cost" in _kinds(name) and "lower" not in _kinds(name)


def metrics_in(name: str) -> tuple[str, ...]:
    """The known metrics that a name mentions: "acc" in svm_acc."""
    return tuple(term for term in _terms(name) if _KINDS.get(term) in _METRICS)


@lru_cache(maxsize=4096)
def split_metric(name: str) -> tuple[str, str] | None:
    """What was measured and the metric, in a name that starts or ends with one.

    Examples
    --------
    >>> split_metric("Cora recall@1"), split_metric("rmse_knn"), split_metric("test_rmse")
    (('Cora', 'recall@1'), ('knn', 'rmse'), None)
    """
    if is_metric(name):
        return None
    # The longest metric wins, though a number after a name is the name's: CIFAR-10 accuracy.
    for subject, metric in name_parts(name):
        # A loss function, as in focal_loss, is as likely to name a model.
        is_vague = metric.lower() == "loss" and "(" not in name
        if is_metric(metric) and not is_vague and not re.match(r"\d|[a-zA-Z][ _]", metric):
            return subject, metric
    return None


def metric_part(name: str) -> str:
    """The metric in a joined name: "acc" in svm_acc. Empty if there is none."""
    parts = split_metric(name)
    return parts[1] if parts else ""


def name_parts(name: str) -> list[tuple[str, str]]:
    """Each way to cut a joined name in two, in either order. A hyphen is part of a word."""
    gaps = re.finditer(r"(?<=.)(?:[ _/.:(~]+(?:- )?)(?=.)", name)
    cuts = [(name[: gap.start()], name[gap.end() :]) for gap in gaps]
    cuts = [(left, right if "(" in right else right.rstrip(")")) for left, right in cuts]
    return [*cuts, *((right, left) for left, right in reversed(cuts))]


def words_of(name: str) -> list[str]:
    """The words and numbers of a name in lower case, be it spaced, snake_case or camelCase."""
    return list(_words(name))


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    name = name.replace("²", "2").replace("^", "")
    return tuple(word.lower() for word in _WORD.findall(name))


def _kinds(name: str) -> list[str]:
    return [_KINDS.get(term, "neutral" if term.isdecimal() else "unknown") for term in _terms(name)]


@lru_cache(maxsize=4096)
def _terms(name: str) -> tuple[str, ...]:
    """The words of a name, with those of a known term run together, the longest match first."""
    name = re.sub(r"(?i)(?<![a-z])pass(?:@|_at_)?(?:\d+|k)\b", "passatk", name)
    words, terms, start = words_of(name), [], 0
    while start < len(words):
        lengths = range(min(_LONGEST_TERM, len(words) - start), 1, -1)
        length = next((n for n in lengths if "".join(words[start : start + n]) in _KINDS), 1)
        terms.append("".join(words[start : start + length]))
        start += length
    return tuple(terms)
