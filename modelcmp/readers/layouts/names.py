"""What the usual names of columns and rows say about them."""

import re
from functools import lru_cache

from modelcmp.direction import is_cost, is_metric, metrics_in, stated_direction, words_of


def _vocabulary(text: str) -> tuple[str, ...]:
    return tuple(text.split())


UNKNOWN_PRIORITY = 3

# Within a role, earlier names are preferred. Each may also end in "name", "id" or a plural s.
_ROLE_NAMES = {
    "dataset": _vocabulary("dataset data task problem benchmark corpus did"),
    "model": _vocabulary(
        """model algorithm classifier method learner estimator regressor framework system
        approach scheme algo alg clf"""
    ),
    "repeat": _vocabulary(
        """repeat repetition run seed randomseed randomstate rep replicate replication trial
        resample iteration iter"""
    ),
    "fold": _vocabulary("fold cvfold kfold testfold outerfold split"),
    "metric": _vocabulary("metric measure scorer scoring"),
    "n_train": _vocabulary("ntrain numtrain trainsize trainingsize"),
    "n_test": _vocabulary("ntest numtest testsize"),
}
_ROLES = {
    name + ending: (role, preference)
    for role, names in _ROLE_NAMES.items()
    for preference, (ending, name) in enumerate(
        (ending, name)
        for ending in ("", "name", "s", "id", "no", "number", "index", "idx")
        for name in names
    )
}
# These hold a key only where no column has a usual name for it, as they may be settings too.
_LOOSE_NAMES = {
    "dataset": _vocabulary(
        "game env environment scenario domain language lang series function city station"
    ),
    "model": _vocabulary(
        """agent architecture arch network net backbone llm solver optimizer policy variant baseline
        checkpoint weights technique strategy encoder forecaster detector
        modell modelo modèle methode método méthode
        модель метод 模型 方法 算法"""
    ),
    "item": _vocabulary("question item example sample prompt query sentence segment doc qid"),
}
_VALUES = _vocabulary("value score result performance metricvalue estimate metric val mean")
_SPREADS = _vocabulary("sd std stdev stddev stderr sem deviation ci")
_COUNTS = _vocabulary(
    """id ids index idx nr number num count size length year date timestamp version instances
    examples samples rows features attributes classes epoch epochs step steps seed"""
)
_SETTINGS = _vocabulary(
    """lr learning decay dropout momentum batch depth layers hidden units width heads dim
    estimators neighbors neighbours trees parameters temperature lambda eps epsilon"""
)
# These make a setting even of a metric's name: time_limit, start_time, lora_rank.
_SETTING_MARKS = _vocabulary(
    "param params config hp limit budget threshold patience start end created updated date lora"
)
_CONTRASTS = _vocabulary("diff difference δ improvement pvalue pval")
_DESCRIPTIONS = _vocabulary(
    """size len length ratio imbalance ir perc percent percentage fraction share proportion
    outliers anomalies contamination missing density sparsity cardinality instances examples samples
    rows features attributes classes labels dim dims dimension dimensions dimensionality nodes edges
    params param parameters flops gflops macs fps tokens gain delta δ diff difference improvement
    noise level horizon improv imp gap
    lift speedup best worst oracle winner friedman"""
)
_MODEL_WORDS = _vocabulary(
    """ours proposed baseline svm svc knn forest boost boosting xgboost gbm bayes logistic mlp cnn
    rnn lstm gru transformer bert gpt resnet gcn gat arima"""
)
_MODEL_SIZES = _vocabulary("params param parameters flops gflops macs")
_UNITS = _vocabulary(
    "m k b g s ms sec mb gb in of the no num number n train test total rel relative vs model"
)
_HINTS = _vocabulary("score test")
_SYMBOLS = _vocabulary("c k n p alpha beta gamma sigma eta l1 l2 wd no se var variance")
_SUMMARIES = _vocabulary(
    """average averages avg mean means median total totals sum overall std sd stdev stddev rank
    ranks ranking wins win min max geomean pvalue wtl
    mittelwert durchschnitt gesamt summe moyenne promedio média
    среднее итого 平均 平均值 合计 合計"""
)
_SUMMARY_FILLERS = _vocabulary(
    """grand all of over across the datasets tasks score value dev standard deviation tie ties draw
    loss losses arithmetic geometric geo harmonic weighted macro micro no number"""
)


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(words_of(name))


def role_of(name: str) -> tuple[str, int] | None:
    """The key or size that a column of this name holds, and how far down the usual names it is."""
    return _ROLES.get(_bare(name))


def loose_role(name: str) -> str | None:
    """What a column of this name may hold, if none has a usual name: "model" for "agent"."""
    bare = _bare(name)
    *_, last = "", *(word for word in _words(name) if word not in ("name", "id"))
    options = {bare, re.sub(r"(name|id|idx|index|s)$", "", bare), last}
    known = {role: (*_ROLE_NAMES.get(role, ()), *names) for role, names in _LOOSE_NAMES.items()}
    return next((role for role, names in known.items() if options.intersection(names)), None)


def describes_models(name: str) -> bool:
    """Whether only a table with a row per model would have such a column."""
    return is_description(name, wholly=True) and _has_any(_words(name), _MODEL_SIZES)


def _bare(name: str) -> str:
    """The name without a tracker's prefix, or what a corner such as "Method \\ Dataset" adds."""
    return "".join(_words(re.sub(r"(?i)^(params|config|tags)[./]|\\.*| / .*", "", name)))


def is_dataset_name(name: str) -> bool:
    """Whether a name says of itself that it is a dataset's, as "CoraTask" and "Dataset 2" do."""
    return _has_any(_words(name), ("dataset", "task", "benchmark", "corpus"))


def is_model_name(name: str) -> bool:
    """Whether a name has a word that models are commonly called by."""
    return _has_any(_words(name), _MODEL_WORDS)


def is_plain_value(name: str) -> bool:
    """Whether the name says "a score" without saying which."""
    return "".join(_words(name)) in _VALUES


def is_contrast(name: str) -> bool:
    """Whether the name is that of a comparison of other columns, such as their difference."""
    return "".join(_words(name)) in _CONTRASTS


def is_spread(name: str) -> bool:
    """Whether the name is that of a standard deviation or the like."""
    words = _words(name)
    if "±" in name:  # "accuracy (mean ± sd)" holds the scores themselves.
        return "±" in (name[0], name[-1])
    is_qualified = len(words) > 1 and (words[0] == "std" or words[-1] in _SPREADS)
    return is_qualified or words in (("std",), ("sd",), ("stdev",), ("stddev",), ("stderr",))


def is_count(name: str) -> bool:
    """Whether whole numbers under this name would be ids, dates or sizes."""
    words = _words(name)
    is_prefixed = len(words) > 1 and words[0] == "n" and not words[1].isdigit()
    return is_prefixed or name.startswith("#") or words == ("no",) or _has_any(words, _COUNTS)


def is_id(name: str) -> bool:
    """Whether the name says that the column only tells rows apart, as PassengerId does."""
    return _words(name)[-1:] in (("id",), ("index",), ("idx",), ("row",), ("uid",), ("uuid",))


def is_tuned(name: str) -> bool:
    """Whether the name is a hyper-parameter's and cannot be a model's, as LR or Dropout can."""
    return bool(re.match(r"(?i)params?[_.]|(learning.?rate|weight.?decay|timestamp)$", name))


def is_setting(name: str) -> bool:
    """Whether the name, beside a column of models, is that of an id, a setting or a spread."""
    words = _words(name)
    if _has_any(words, _SETTING_MARKS):
        return True
    looks_so = (
        is_count(name)
        or _has_any(words, _SPREADS)
        or "".join(words) in _SYMBOLS
        or _has_any(words, _SETTINGS)
    )
    return looks_so and not _is_measured(name) and "±" not in name


def is_description(name: str, *, wholly: bool = False) -> bool:
    """Whether the name ends as a size, a cost, a contrast or a metric does, or is nothing else."""
    words = [word for word in _words(re.sub(r"(?<=.)\(.*\)", "", name)) if word not in _UNITS]
    fits = [word in _DESCRIPTIONS or is_cost(word) for word in words if word not in _SUMMARIES]
    fits += [True] * len({"rank", "ranks"} & {*words})
    if name.startswith("#") or (len(words) == 1 and _words(name)[0] in ("n", "num", "number")):
        return True
    if re.search(r"(\w \((m?s|sec|[KMG]i?B)\)|[^\W\d] (m?s|sec))$", name):
        return True
    if wholly:
        return bool(fits) and (all(fits) or (is_cost(name) and is_metric(name)))
    is_size = name in ("N", "n", "d", "p", "k", "m") or name.startswith("%")
    return is_size or is_metric(name) or any(fits[-1:]) or (any(fits[:1]) and "vs" in _words(name))


def is_summary(label: str) -> bool:
    """Whether a row or column of this name sums up the others, as "Average rank" does."""
    words = _words(re.sub(r"\(.*\)", "", label))
    if "".join(words) in _SUMMARIES:
        return True
    rest = [word for word in words if word not in _SUMMARIES]
    return len(rest) < len(words) and all(
        word in _SUMMARY_FILLERS or metrics_in(word) for word in rest
    )


def is_aggregate(name: str) -> bool:
    """Whether a name starts as one made of other columns does: "Mean cross F1", "Worst F1"."""
    return _has_any(_words(name)[:1], ("average", "avg", "mean", "overall", "best", "worst"))


def is_average(label: str) -> bool:
    """Whether a row of this name is a summary wherever it stands."""
    return _has_any(_words(label), ("average", "avg", "mean")) and is_summary(label)


def split_number(name: str) -> tuple[str, int] | None:
    """The role and the number in a name such as "fold 3" or "seed_0"."""
    words = _words(name)
    if len(words) == 2 and words[1].isdecimal() and (found := role_of(words[0])):
        return (found[0], int(words[1])) if found[0] in ("repeat", "fold") else None
    return None


def metric_priority(name: str) -> int:
    """Lower for a likelier default: test scores, then unknown names, training scores and costs."""
    words = _words(name)
    if is_cost(name) or words[-1:] in (("count",), ("min",), ("max",)):
        return 5
    if _has_any(words, ("train", "training")):
        return 4
    if not (_is_measured(name) or is_plain_value(name) or _has_any(words, _HINTS)):
        return UNKNOWN_PRIORITY
    if _has_any(words, ("val", "valid", "validation", "dev")):
        return 2
    return 0 if "test" in words else 1


def _is_measured(name: str) -> bool:
    """Whether the name is that of a metric, be it one whose direction is open."""
    is_spread = _has_any(_words(name), (*_SPREADS, "var", "se", "weight", "decay", "gap", "diff"))
    return stated_direction(name) is not None or (bool(metrics_in(name)) and not is_spread)


def _has_any(words: tuple[str, ...], vocabulary: tuple[str, ...]) -> bool:
    return any(word in vocabulary for word in words)
