import numpy as np
import pytest
import sklearn
from probes import scores_of
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeCV
from sklearn.metrics import make_scorer, zero_one_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

import modelcmp as mc
from modelcmp.splits import KFold

GROUPS = np.arange(120) // 6
NESTINGS = {
    "search": lambda cv: GridSearchCV(GaussianNB(), {}, cv=cv),
    "calibration": lambda cv: CalibratedClassifierCV(GaussianNB(), cv=cv),
    "threshold": lambda cv: TunedThresholdClassifierCV(GaussianNB(), cv=cv, thresholds=3),
    "stack": lambda cv: StackingClassifier([("a", GaussianNB())], LogisticRegression(), cv=cv),
    "elimination": lambda cv: RFECV(DecisionTreeClassifier(), cv=cv),
    "selection": lambda cv: make_pipeline(
        SequentialFeatureSelector(GaussianNB(), n_features_to_select=1, cv=cv), GaussianNB()
    ),
    "step": lambda cv: make_pipeline(StandardScaler(), NESTINGS["calibration"](cv)),
    "vote": lambda cv: VotingClassifier([("a", NESTINGS["search"](cv))]),
    "twice": lambda cv: GridSearchCV(NESTINGS["calibration"](cv), {}, cv=cv, error_score="raise"),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("inner", [GroupKFold(2), KFold(2)], ids=repr)
@pytest.mark.parametrize("nesting", NESTINGS)
def test_every_inner_splitter_gets_the_groups_of_its_rows(
    cancer, nesting, inner, routing, monkeypatch
):
    seen, split = [], type(inner).split

    def spy(self, X, y=None, groups=None):
        # Each column tells the group, scaled or not.
        seen.append(np.corrcoef(X[:, 0], groups)[0, 1])
        return split(self, X, y, groups)

    monkeypatch.setattr(type(inner), "split", spy)
    X = np.column_stack([GROUPS, GROUPS + cancer[0][:, 0] / 1e4])
    with sklearn.config_context(enable_metadata_routing=routing):
        mc.evaluate([NESTINGS[nesting](inner)], X, cancer[1], cv=2, groups=GROUPS)
    assert len(seen) >= 2 and seen == pytest.approx([1] * len(seen))


def test_a_splitter_that_the_groups_cannot_reach_is_an_error(cancer):
    model = OneVsOneClassifier(NESTINGS["calibration"](KFold(2)))
    with pytest.raises(mc.FitError, match="only some of the training rows"):
        mc.evaluate([model], cancer[0], np.arange(120) % 3, cv=2, groups=GROUPS)


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_fit_parameters_follow_a_routing_alias(cancer, wrap):
    params = {"mine": np.where(cancer[1] == 1, 500.0, 1.0)}
    with sklearn.config_context(enable_metadata_routing=True):
        model = wrap(GaussianNB().set_fit_request(sample_weight="mine"))
        expected = cross_val_score(model, *cancer, cv=KFold(3), scoring="accuracy", params=params)
        found = mc.evaluate([model], *cancer, cv=KFold(3), params=params)
    assert scores_of(found) == pytest.approx(expected)


@pytest.mark.parametrize("inner", [2, StratifiedKFold(2, shuffle=True)], ids=repr)
@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_splitter_that_ignores_groups_is_replaced(cancer, nesting, inner, monkeypatch):
    seen, split = [], KFold.split

    def spy(self, X, y=None, groups=None):
        seen.append(np.corrcoef(X[:, 0], groups)[0, 1])
        return split(self, X, y, groups)

    monkeypatch.setattr(KFold, "split", spy)
    X = np.column_stack([GROUPS, GROUPS + cancer[0][:, 0] / 1e4])
    mc.evaluate([NESTINGS[nesting](inner)], X, cancer[1], cv=2, groups=GROUPS)
    assert len(seen) >= 2 and seen == pytest.approx([1] * len(seen))


@pytest.mark.parametrize(
    "model",
    [
        LassoCV(),
        RidgeCV(),
        RidgeCV(alpha_per_target=True),
        RidgeCV(store_cv_results=True),
        make_pipeline(TargetEncoder(), RidgeCV()),
    ],
)
def test_estimators_with_a_cv_of_their_own_still_run(cancer, model):
    X = cancer[0][:, 1:3].round()
    assert np.isfinite(
        scores_of(mc.evaluate([model], X, cancer[0][:, 0], cv=2, groups=GROUPS))
    ).all()


def test_a_search_inside_bagging_is_refused_and_one_around_it_is_not(cancer):
    with pytest.raises(mc.InputError, match="resamples the rows"):
        mc.evaluate([BaggingClassifier(NESTINGS["search"](2))], *cancer, cv=2, groups=GROUPS)
    around = GridSearchCV(BaggingClassifier(GaussianNB(), 2), {}, cv=2)
    assert len(scores_of(mc.evaluate([around], *cancer, cv=2, groups=GROUPS))) == 2


def test_a_search_that_would_choose_the_highest_loss_is_refused(cancer):
    def search(**sign):
        scorer = make_scorer(zero_one_loss, **sign)
        return GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 100]}, scoring=scorer, cv=2)

    with pytest.raises(mc.InputError, match="greater_is_better=False"):
        mc.evaluate([make_pipeline(StandardScaler(), search())], *cancer, cv=2, confirm=False)
    scores = mc.evaluate([search(greater_is_better=False)], *cancer, cv=2, confirm=False)
    assert scores_of(scores).mean() > 0.8


def test_a_search_with_more_folds_than_groups_leaves_one_group_out():
    rng, site = np.random.default_rng(0), np.arange(120) % 4
    features, y = rng.normal(size=(120, 3)), rng.normal(size=120)
    found, expected = (
        scores_of(mc.evaluate([model], features, y, cv=GroupKFold(4), groups=site))
        for model in (LassoCV(), LassoCV(cv=GroupKFold(3)))
    )
    assert found == pytest.approx(expected)
