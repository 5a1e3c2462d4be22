import cProfile
import functools
import os
import subprocess
import sys
import threading
import types

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from modelcmp.evaluation.fingerprint import fingerprint, holds_own_code, without_index

GRID = np.arange(6.0).reshape(3, 2)


def defined(source, **outside):
    """`thing`, as a notebook cell would define it: there is no file to read its source from."""
    namespace = {"__name__": "notebook", **outside}
    exec(source, namespace)
    return namespace["thing"]


def named_partial(decimals):
    return functools.update_wrapper(functools.partial(np.round, decimals=decimals), np.round)


def frozen(labels):
    return FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(GRID, labels))


def search(distribution):
    return RandomizedSearchCV(SVC(), {"C": distribution})


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (GRID, np.asfortranarray(GRID)),
        (pd.DataFrame(GRID), pd.DataFrame({0: GRID[:, 0], 1: GRID[:, 1]}, index=[0, 1, 2])),
        (without_index(pd.DataFrame(GRID)), without_index(pd.DataFrame(GRID, list("xyz")))),
        (sparse.csr_matrix(GRID), sparse.coo_array(GRID)),
        ({"a": 1, "b": {2, 3}}, {"b": {3, 2}, "a": 1}),
        (frozen([0, 1, 1]), frozen([0, 1, 1])),
        (search(stats.loguniform(1, 9)), search(stats.loguniform(1, 9))),
        (defined("def thing(x): return x + 1"), defined("\ndef thing(x):\n return x + 1  # one")),
        (
            defined("def thing(x):\n y = x.real\n if y: return 2"),
            defined("def thing(x):\n 'Doc.'\n z = x.real\n if z:\n  pass\n  return 2"),
        ),
        (defined("class thing: pass")(), defined("class thing: 'Doc.'")()),
        (search(None), search(None).set_params(n_jobs=2, verbose=3, estimator__verbose=True)),
    ],
)
def test_equal_things_share_a_fingerprint(a, b):
    assert fingerprint(a) == fingerprint(b) is not None


@pytest.mark.parametrize(
    ("make", "a", "b"),
    [
        (lambda x: x, GRID, GRID.reshape(2, 3)),
        (lambda x: x, GRID, GRID.astype("f4")),
        (lambda x: x, ["ab", "c"], ["a", "bc"]),
        (lambda x: x, 1, "1"),
        (lambda names: pd.DataFrame(GRID, columns=names), ["a", "b"], ["b", "a"]),
        (lambda word: pd.DataFrame({"text": ["a", word]}), "b", "c"),
        (lambda C: make_pipeline(StandardScaler(), SVC(C=C)), 1, 2),
        (lambda output: StandardScaler().set_output(transform=output), "pandas", "default"),
        (lambda seed: SVC(random_state=np.random.RandomState(seed)), 0, 1),
        (SelectKBest, chi2, f_classif),
        (FunctionTransformer, np.log1p, np.sqrt),
        (FunctionTransformer, lambda x: x + 1, lambda x: x + 2),
        (lambda k: functools.partial(np.round, decimals=k), 1, 2),
        (named_partial, 1, 2),
        (lambda k: functools.cache(defined(f"def thing(x): return x * {k}")), 1, 2),
        (lambda k: defined(f"def thing(x, k={k}): return x * k"), 1, 2),
        (lambda k: defined(f"def thing(x): return [v {k} 2 for v in x]"), "*", "/"),
        (lambda k: defined(f"def thing(x):\n if x:\n  x += 1\n{k}x += 2\n return x"), " ", "  "),
        (lambda kind: np.vectorize(abs, otypes=kind), "d", "l"),
        (lambda names: pd.Series([1, 5], index=names), ["a", "b"], ["b", "a"]),
        (lambda names: pd.DataFrame(GRID, index=list(names)), "abc", "cba"),
        (lambda day: without_index(pd.Series([1], pd.date_range(day, periods=1))), "2020", "2021"),
        (lambda order: pd.Series(pd.Categorical(["a", "b"], ordered=order)), True, False),
        (frozen, [0, 1, 1], [0, 0, 1]),
        (search, stats.loguniform(1, 9), stats.loguniform(1, 8)),
        (lambda k: defined(f"class thing:\n def fit(self): return {k}")(), 1, 2),
        (lambda k: defined(f"class A:\n def fit(self): return {k}\nclass thing(A): pass")(), 1, 2),
    ],
)
def test_a_change_alters_the_fingerprint(make, a, b):
    assert len({fingerprint(make(a)), fingerprint(make(b)), None}) == 3


@pytest.mark.parametrize(
    "statement",
    [
        "thing.n += 1",
        "Base.n += 1",
        "type(self).n += 1",
        "self.__class__.n = self.n + 1",
        "self.log.append(1)",
        "Base.counts[name] = Base.counts.get(name, 0) + 1",
        "self.counts['fit'] = len(self.log); self.log.append(1)",
        "LOG.append(name)",
        "COUNTS['fit'] += 1",
        "COUNTS['fit'] = COUNTS['fit'] + 1",
        "COUNTS[name] += 1",
        "COUNTS['names'].append(name)",
        "COUNTS['by'][name] = 1",
        "STATE.n += 1",
        "STATE.last = name",
        "helper()",
        "Tally.n += 1",
    ],
)
def test_logs_and_counters_are_no_change(statement):
    source = (
        "def helper(): helper.n += 1\nhelper.n = 0\nclass Tally: n = 0\n"
        f"class Base:\n n, log, counts = 0, [], {{}}\n def fit(self, name): {statement}\n"
        "class thing(Base): pass"
    )
    counts = {"fit": 0, "names": [], "by": {}}
    model = defined(source, LOG=[], COUNTS=counts, STATE=types.SimpleNamespace(n=0))()
    before = fingerprint(model)
    model.fit("fit")
    assert fingerprint(model) == before is not None


def test_a_subclass_may_count_in_its_base():
    model = defined("class Base: n = 0\nclass thing(Base):\n def fit(self): Base.n += 1")()
    before = fingerprint(model)
    model.fit()
    assert fingerprint(model) == before is not None


def test_only_code_that_no_library_vouches_for_is_marked_as_own(tmp_path, monkeypatch):
    assert not holds_own_code(fingerprint(make_pipeline(SelectKBest(chi2), search(None))))
    assert holds_own_code(fingerprint(make_pipeline(FunctionTransformer(lambda x: x), SVC())))
    shadow = types.ModuleType("colorsys")
    shadow.__file__ = str(tmp_path / "colorsys.py")
    monkeypatch.setitem(sys.modules, "colorsys", shadow)
    assert holds_own_code(fingerprint(defined("def thing(): pass", __name__="colorsys")))


def test_objects_that_refer_to_each_other_are_read_quickly_and_whole():
    def ladder(bottom):
        rung = [bottom]
        for _ in range(60):
            rung = [rung, rung]
        return rung

    assert fingerprint(ladder(1)) == fingerprint(ladder(1)) != fingerprint(ladder(2))


@pytest.mark.parametrize(
    "body",
    [
        "@dataclasses.dataclass\nclass thing:\n k: list = dataclasses.field(default_factory=list)",
        "class thing(abc.ABC):\n @functools.cached_property\n def k(self): return 1",
        "class thing:\n __slots__ = ('k',)\n log = logging.getLogger('mine')",
        "class Kind(enum.Enum):\n A = 1\nclass thing:\n kind = Kind.A",
        "class P(typing.NamedTuple):\n a: int\nclass thing:\n point = P(1)",
        "class thing(typing.Generic[typing.TypeVar('T')]): pass",
        "class thing(base.TransformerMixin, base.BaseEstimator):\n"
        " def fit(self, X, y, sample_weight=None): pass\n def transform(self, X): return X",
    ],
)
def test_common_kinds_of_class_have_a_steady_fingerprint(body):
    imports = (
        "import abc, dataclasses, enum, functools, logging, typing\nfrom sklearn import base\n"
    )
    first, second = (fingerprint(defined(imports + body, __name__="__main__")()) for _ in "12")
    assert first == second is not None


def test_what_cannot_be_read_has_none():
    assert fingerprint(SVC(kernel=threading.Lock())) is None


def test_another_process_agrees():
    code = """
import numpy as np, pandas as pd
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import RandomizedSearchCV
from modelcmp.evaluation.fingerprint import fingerprint
from modelcmp.models.named import named_pipelines
from modelcmp.splits import KFold
class Mine(RandomForestClassifier):
    def fit(self, X, y):
        return super().fit(np.log(X), [label in {"a", "b", "c"} for label in y])
scorer = make_scorer(f1_score)
search = RandomizedSearchCV(Mine(), {"x": stats.uniform()}, scoring=scorer, cv=KFold())
named = named_pipelines(None, regression=False, text_columns=["a"])
print(fingerprint([search, named, pd.DataFrame({"a": ["x", None]})]))
"""
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", code],
            env=os.environ | {"PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
        )
        for seed in "12"
    ]
    first, second = (run.communicate()[0].strip() for run in runs)
    assert first == second and first.startswith(b"code:")


def test_a_script_is_own_code_under_a_profiler(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", cProfile)
    assert holds_own_code(fingerprint(eval("lambda: 1", {"__name__": "__main__"})))
