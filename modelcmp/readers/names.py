"""What the usual names of columns and rows say about them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from statistics import fmean
from typing import Any

from modelcmp import direction
from modelcmp.columns import UNNAMED_METRIC, is_id, is_item
from modelcmp.direction import words_of
from modelcmp.errors import check_choice

UNKNOWN_PRIORITY = 3


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b")


# Each may also end in "name", "id", a plural s or the like.
_ROLES = {
    "dataset": "dataset|data|task|problem|benchmark|corpus|did",
    "model": "model|algorithm|classifier|method|learner|estimator|regressor|framework|system"
    "|approach|scheme|algo|alg|clf",
    "repeat": "repeat|repetition|run|seed|randomseed|randomstate|rep|replicate|replication|trial"
    "|resample|bootstrap|iteration|iter",
    "fold": "fold|cvfold|kfold|testfold|outerfold|split",
    "metric": "metric|measure|scorer|scoring",
    "n_train": "ntrain|numtrain|trainsize|trainingsize",
    "n_test": "ntest|numtest|testsize",
}
# These hold a key only where no column has a usual name for it, as they may be settings too.
_LOOSE_ROLES = {
    "dataset": "game|env|environment|scenario|domain|language|lang|series|function|city|station",
    "model": "agent|architecture|arch|network|net|backbone|llm|solver|optimizer|policy|variant"
    "|baseline|checkpoint|pipeline|technique|strategy|encoder|forecaster|detector"
    "|modell|modelo|modèle|methode|método|méthode|модель|метод|模型|方法|算法",
}
_VALUE = _any_of(
    "value score result performance metric.?value estimate metric val mean pass success"
)
_SPREAD = _any_of("sd std stdev stddev stderr sem deviation ci")
_COUNT = _any_of(
    """nr no number num count size length year date timestamp version instances examples samples
    rows features attributes classes epochs? steps? iters seed subject participant hour day week
    month horizon"""
)
_SETTING = _any_of(
    """lr learning decay dropout momentum batch depth layers hidden units width heads dim estimators
    neighbou?rs trees parameters temperature lambda eps epsilon alpha beta gamma sigma se var"""
)
# These make a setting even of a metric's name: time_limit, lora_rank.
_PARAMETER = _any_of("params? config hp limit budget threshold patience start end created lora")
_DESCRIPTION = _any_of(
    """size len length ratio imbalance ir perc percent percentage fraction share proportion outliers
    missing density sparsity instances examples samples rows features attributes classes dims?
    dimensions? nodes edges params? parameters g?flops macs fps tokens words chars gain delta δ diff
    difference improvement improv gap drop noise level difficulty horizon lift speedup
    best worst oracle friedman ranks? pvalue pval weight"""
)
_UNIT = _any_of("[mkbgns] ms sec mb gb in of the no num number train test total rel relative vs")
_SUMMARY = _any_of(
    """averages? avg means? median totals? sum overall std sd stdev stddev ranks? ranking wins? min
    max geomean pvalue wtl mittelwert durchschnitt gesamt moyenne promedio среднее 平均 平均值"""
)
_SUMMARY_FILLER = _any_of(
    """grand all of over across the datasets tasks score value dev standard deviation ties? draw
    loss losses arithmetic geometric geo harmonic weighted macro micro no number sig significant"""
)
_MODEL = _any_of(
    """ours proposed baseline svm svc knn forest \\w*boost(ing|ed)? gbm bayes logistic ridge lasso
    mlp cnn rnn lstm gru transformer bert gpt resnet gcn arima"""
)
_UNFINISHED = _any_of(
    r"""fail\w* crash\w* kill\w* error\w* abort\w* cancel\w* interrupted preempted pruned diverged
    exception oom out.of.memory timeout timed?.(out|limit) running pending queued scheduled waiting
    started in.progress incomplete unfinished not.(run|started|finished|completed?|done|ok)"""
)
_FINISHED = _any_of("ok okay success\\w* succeeded finished complete completed done")
_EXIT_CODE = _any_of("(exit|return).?(code|status) (is.)?(failed|crashed|killed|timed.out)")
_OUTPUT = re.compile(r"(?i)(y[_ ]?)?(pred|hat|response|output|forecast|estimate|answer)")
_NUMBERED = re.compile(
    r"(?i)(?<![^\W_])(fold|split|repeat|rep|run|seed|resample|bootstrap|trial|sample|epoch)"
    r"[ _=#-]?(\d+)(?![^\W_]|\.\d\d?\b)"
)


@lru_cache(maxsize=4096)
def _spaced(name: str) -> str:
    return " ".join(words_of(name))


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    """The key or size that a column of this name holds."""
    # Without a tracker's prefix, or what a corner such as "Method \ Dataset" adds.
    bare = re.sub(r"(?i)^(params|config|tags)[./]|\\.*| / .*", "", name)
    # "folds:" in the corner names the header, and not the column below it.
    return None if name.endswith(":") else _matching(_ROLES, _spaced(bare).replace(" ", ""))


@lru_cache(maxsize=4096)
def loose_role(name: str) -> str | None:
    """What a column of this name may hold, if none has a usual name: "model" for "agent"."""
    *_, last = "", *(word for word in words_of(name) if word not in ("name", "id"))
    return role_of(name) or _matching(_LOOSE_ROLES, last) or _matching(_ROLES, last)


def _matching(roles: dict[str, str], word: str) -> str | None:
    ending = "(name|s|id|no|number|index|idx)?"
    return next((r for r, names in roles.items() if re.fullmatch(f"({names}){ending}", word)), None)


@lru_cache(maxsize=4096)
def numbered_parts(label: str) -> tuple[str, dict[str, str]]:
    """A label without its numbered splits, and their numbers: "svm", {"fold": "3"}."""
    numbers = {word.lower(): number for word, number in _NUMBERED.findall(label)}
    if not numbers:
        return label, numbers
    rest = re.sub(r"\(\W*\)|\[\W*\]|(?<=([ _/-]))\1", "", _NUMBERED.sub("", label))
    return re.sub(r"^[\W_]+|[ _./-]+$", "", rest), numbers


@lru_cache(maxsize=4096)
def is_plain_value(name: str) -> bool:
    """Whether the name says "a score" without saying which."""
    return bool(_VALUE.fullmatch(_spaced(name)))


def is_stage(name: str) -> bool:
    """Whether a column of this name counts the epochs or steps of a training run."""
    return bool(re.search(r"\b(epochs?|steps?|round)$", _spaced(name)))


def is_split_score(name: str) -> bool:
    """Whether the name says only on which rows a score was measured, as score_val does."""
    words = set(words_of(name))
    return "score" in words and words - {"score"} in ({"test"}, {"val"}, {"train"})


@lru_cache(maxsize=4096)
def is_status(name: str) -> bool:
    """Whether a column of this name may say in words how a run ended."""
    return _spaced(name).endswith(("status", "state"))


@lru_cache(maxsize=4096)
def is_exit_code(name: str) -> bool:
    """Whether a column of this name is 0 or false for a run that finished."""
    return bool(_EXIT_CODE.fullmatch(_spaced(name)))


def is_tracked_setting(name: str) -> bool:
    """Whether MLflow has this column for what describes a run, and not for what it measured."""
    return name.startswith(("params.", "tags.")) or name == "experiment_id"


def has_finished(name: str, label: str) -> bool | None:
    """What a label in the column of this name says of its run; None if nothing."""
    if is_exit_code(name):
        return True if label.lower() in ("0", "false") else None
    if _UNFINISHED.search(words := _spaced(label)):
        return False
    return True if _FINISHED.search(words) else None


def names_success(name: str) -> bool:
    """Whether the name is one word that says all went well, such as "ok" or "success"."""
    return bool(_FINISHED.fullmatch(name))


def is_output(name: str) -> bool:
    """Whether the name is that of what a model gave, as y_pred is."""
    return bool(_OUTPUT.match(name))


def is_measure(name: str) -> bool:
    """Whether the name is that of a metric or of a plain score, and no more."""
    return direction.is_metric(name) or is_plain_value(name)


def contradicts(title: str, metric: str, *, strictly: bool) -> bool:
    """Whether the title of a column rules out that it holds this metric.

    Any loss may be titled "error", so two names that point the same way differ only `strictly`.
    """
    mentioned, way = direction.metrics_in(title), direction.higher_is_better(metric)
    if not mentioned or way is None:
        return False
    if strictly and set(mentioned).isdisjoint(direction.metrics_in(metric)):
        return True
    own_way = direction.higher_is_better(title)
    ways = set(map(direction.higher_is_better, mentioned)) if own_way is None else {own_way}
    return ways == {not way} or direction.is_cost(title) != direction.is_cost(metric)


def share_of_models(labels: Any) -> float:
    """The share of the first labels that have a word which models are commonly called by."""
    return fmean(map(_is_model_name, labels[:200]))


@lru_cache(maxsize=4096)
def _is_model_name(name: str) -> bool:
    return bool(_MODEL.search(f"{_spaced(name)} {name.lower()}"))


@lru_cache(maxsize=4096)
def is_spread(name: str) -> bool:
    """Whether the name is that of a standard deviation or the like, unlike SD-GAN or SEM."""
    if "±" in name:  # "accuracy (mean ± sd)" holds the scores themselves.
        return "±" in (name[0], name[-1])
    first, *others = words_of(name.partition(",")[0]) or [""]
    if others:
        return first == "std" or bool(_SPREAD.fullmatch(others[-1]))
    return first.startswith("s") and first != "sem" and bool(_SPREAD.fullmatch(first))


@lru_cache(maxsize=4096)
def is_count(name: str) -> bool:
    """Whether whole numbers under this name would be ids, dates or sizes, unlike step_100."""
    if direction.metrics_in(name) or any(map(str.isdigit, name)):
        return False
    is_number_of = name.startswith("#") or _spaced(name).startswith("n ")
    return is_number_of or is_item(name) or bool(_COUNT.search(_spaced(name)))


@lru_cache(maxsize=4096)
def is_setting(name: str) -> bool:
    """Whether the name, beside those of metrics, is that of an id or a hyper-parameter."""
    words = _spaced(name)
    looks_so = is_count(name) or is_id(name) or len(words) == 1 or _SETTING.search(words)
    return bool(_PARAMETER.search(words) or (looks_so and direction.higher_is_better(name) is None))


@lru_cache(maxsize=4096)
def is_description(name: str, *, wholly: bool = False) -> bool:
    """Whether the name ends as that of a size, a cost, a contrast or a metric does, or is one."""
    if re.search(r"^#|^(n|num)[ _]\D|^p.?value|\w \((m?s|sec|[KMG]i?B)\)$", name, re.IGNORECASE):
        return True
    words = _UNIT.sub("", _spaced(re.sub(r"(?<=.)\(.*\)", "", name))).split()
    fits = [bool(_DESCRIPTION.fullmatch(word)) or direction.is_cost(word) for word in words]
    if wholly:
        return direction.is_metric(name) or (bool(fits) and all(fits))
    is_derived = re.match(r"(?i)%|(average|avg|mean|overall|best|worst)\b|.*\bvs\b", name)
    is_other = (
        name in ("N", "n", "d", "p", "k", "m") or name.endswith(" s") or direction.is_metric(name)
    )
    return any(fits[-1:]) or bool(is_derived) or is_other or bool(_PARAMETER.match(_spaced(name)))


@lru_cache(maxsize=4096)
def is_summary(label: str) -> bool:
    """Whether a row or column of this name sums up the others, as "Average rank" does."""
    words = _spaced(re.sub(r"\(.*\)", "", label))
    if _SUMMARY.fullmatch(words.replace(" ", "")):
        return True
    rest = _SUMMARY_FILLER.sub("", _SUMMARY.sub("", words)).split()
    return bool(_SUMMARY.search(words)) and all(map(direction.metrics_in, rest))


def are_metrics(labels: Any, wanted: str | None = None, *, leniently: bool = False) -> bool:
    """Whether labels are mostly the names of metrics; leniently, whether any is one."""
    if wanted is not None and as_spelled(wanted, labels) in labels:
        return True
    labels = [label for label in labels if label and not is_spread(label)]
    bare = [label for label in labels if is_measure(label) and label.lower() != "mean"]
    main = [label for label in bare if not direction.is_cost(label)]
    joined = {s: parts[1] for s in labels if (parts := direction.split_metric(s)) and s[-1] != ")"}
    # Names with one metric in common, as in svm_acc and knn_acc, are those of something else.
    measured = [*bare, *joined] if main or len(set(joined.values())) > 1 else bare
    rest = [s for s in labels if s not in measured and not is_summary(s)]
    others = [s for s in rest if not (is_description(s) or (is_setting(s) and s[1:]))]
    if not others:
        return bool(measured) or not rest
    return len(measured) > len(others) or bool(main and (leniently or len(measured) == len(others)))


def joined_names(labels: list[str], wanted: str | None) -> dict[str, tuple[str, str]]:
    """The subject and the metric in each name such as svm_acc, if they form a complete grid."""
    asked = {
        label: p
        for label in labels
        if wanted
        for p in direction.name_parts(label)
        if p[1] == wanted
    }
    grid = {
        label: parts
        for label in labels
        if (parts := asked.get(label) or direction.split_metric(label))
    }
    if len(subjects := {subject for subject, _ in grid.values()}) < 2:
        return {}
    # An unknown metric shows by going with the same subjects.
    for label in labels:
        for parts in (label, UNNAMED_METRIC), *direction.name_parts(label):
            if parts[0] in subjects:
                grid.setdefault(label, parts)
    metrics = {metric for _, metric in grid.values()}
    is_complete = len(set(grid.values())) == len(grid) == len(subjects) * len(metrics)
    others = [label for label in labels if label not in grid]
    has_metric = any(
        is_measure(s) and not direction.is_cost(s) and not is_summary(s) for s in others
    )
    return grid if is_complete and len(grid) >= len(others) and not has_metric else {}


def metric_priority(name: str) -> tuple[int, bool]:
    """Lower for a likelier default: test scores, then unknown names, training scores and costs."""
    words = set(words_of(name))
    is_open = direction.higher_is_better(name) is None and not is_plain_value(name)
    if direction.is_cost(name) or words & {"count", "min", "max"}:
        return 5, is_open
    if words & {"train", "training"}:
        return 4, is_open
    if is_open and not (direction.metrics_in(name) or words & {"score", "test"}):
        return UNKNOWN_PRIORITY, is_open
    if words & {"val", "valid", "validation", "dev"}:
        return 2, is_open
    return 0 if "test" in words else 1, is_open


def as_spelled(name: str, names: Iterable[str]) -> str:
    """The name as the file has it, if it fits just one of the names when case is ignored."""
    alike = {other for other in names if other.casefold() == name.casefold()}
    return alike.pop() if len(alike) == 1 else name


def chosen(keyword: str, wanted: Iterable[str], names: Collection[str]) -> list[str]:
    """The wanted names as the file spells them, or all of its names if none is wanted."""
    found = [as_spelled(name, names) for name in wanted]
    for name in found:
        check_choice(keyword, name, names)
    return found or list(names)


def similar_pairs(labels: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of labels that differ only in case, spacing or a final period."""
    seen: dict[str, str] = {}
    pairs = []
    for label in labels:
        if (plain := _plain_spelling(label)) and seen.setdefault(plain, label) != label:
            pairs.append((seen[plain], label))
    return pairs


def spelling_notes(labels: Iterable[str], place: str) -> list[str]:
    return [
        f"{first!r} and {second!r} ({place}) differ in spelling, and were kept apart."
        for first, second in similar_pairs(labels)[:1]
    ]


def spelling_problem(first: str, second: str, noun: str) -> str:
    return (
        f"{first!r} and {second!r} look like two spellings of one {noun}. Spell them alike, or "
        "rename one if they really differ."
    )


@lru_cache(maxsize=4096)
def _plain_spelling(label: str) -> str:
    return "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
