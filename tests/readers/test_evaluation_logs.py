"""The logs have the fields that lm-evaluation-harness 0.4.13 and Inspect 0.3.298 write."""

import json
import sys

import pytest
from pytest import approx

import modelcmp as mc

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

DATE = "2025-03-01T10-00-00.123456"


def harness(folder, model, task, marks, *, date=DATE, reported=None, first_doc=0):
    """A strict filter that finds no answer, and a loose one that gives the marks."""
    folder = folder / model.replace("/", "__")
    folder.mkdir(exist_ok=True)
    lines = [
        {
            "doc_id": at,
            "doc": {"topic": f"t{at % 2}", "choices": ["x", "y"]},
            "filtered_resps": ["x"],
            "filter": name,
            "metrics": ["exact_match", "bleu", "perplexity"],
            "doc_hash": f"{task}{first_doc + at}",
            "exact_match": float(mark and name == "loose"),
            "bleu": ["x", "y"],
            "perplexity": -1.0 - at / (1 + mark),
        }
        for name in ("strict", "loose")
        for at, mark in enumerate(marks)
    ]
    results = {
        "results": {task: {"exact_match,loose": reported or sum(marks) / len(marks)}},
        "configs": {},
        "n-shot": {task: 0},
        "higher_is_better": {task: {"exact_match": True, "perplexity": False}},
        "model_name": model,
    }
    (folder / f"results_{date}.json").write_text(json.dumps(results))
    path = folder / f"samples_{task}_{date}.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def inspect(path, model, grades, *, status="success", reported=None, packing=zipfile.ZIP_ZSTANDARD):
    """A word of grades for each epoch; "-" is a sample that failed."""
    samples = [
        {
            "id": at,
            "epoch": epoch,
            "target": str(at),
            "metadata": {"topic": f"t{at % 2}"},
            "scores": {"match": {"value": grade}, "style": {"value": {"length": at, "calm": "yes"}}}
            if grade != "-"
            else {},
        }
        for epoch, word in enumerate(grades.split(), 1)
        for at, grade in enumerate(word, 1)
    ]
    total = {"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": reported}}}
    start = {"version": 2, "eval": {"task": "sums", "model": model}}
    header = start | {"status": status, "results": {"scores": [total]}}
    if path.suffix == ".json":
        path.write_text(json.dumps(header | {"samples": samples}))
        return path
    parts = {"_journal/start.json": start, "_journal/summaries/1.json": samples}
    if status != "started":
        parts |= {"header.json": header, "summaries.json": samples}
    with zipfile.ZipFile(path, "w", packing) as archive:
        for name, part in parts.items():
            archive.writestr(name, json.dumps(part))
    return path


@pytest.fixture
def runs(tmp_path):
    marks = {"org/big": [1, 1, 1, 0], "org/small": [0, 1, 0, 0]}
    return [harness(tmp_path, model, "sums", own) for model, own in marks.items()]


def test_filters_are_metrics_and_not_samples(runs):
    first = mc.compare_items(runs)
    assert first.metric == "exact_match,strict"
    assert "`metric=` chooses" in str(first)
    for metric in ("loose", "exact_match,loose"):
        result = mc.compare_items(runs, metric=metric)
        assert result.means.to_dict() == {"org/big": 0.75, "org/small": 0.25}
        assert (result.test, result.higher_is_better) == ("mcnemar", True)


def test_a_documents_perplexity_is_its_log_likelihood(runs):
    result = mc.compare_items(runs, metric="log_likelihood")
    assert (result.means.index[0], result.higher_is_better) == ("org/big", True)


def test_a_models_tasks_are_put_end_to_end(runs, tmp_path):
    more = [harness(tmp_path, model, "long_sums", [1, 0]) for model in ("org/small", "org/big")]
    result = mc.compare_items([*runs, *more], metric="loose", groups="topic")
    assert result.means.to_dict() == approx({"org/big": 4 / 6, "org/small": 2 / 6})
    assert "6 items in groups" in str(result)


def test_two_runs_of_a_model_are_apart_unless_named_as_one(runs, tmp_path):
    again = harness(tmp_path, "org/big", "sums", [1, 0, 0, 0], date="2025-04-01T10-00-00.5")
    assert mc.compare_items([runs[0], again], metric="loose").means.tolist() == [0.75, 0.25]
    result = mc.compare_items({"small": runs[1], "big": [runs[0], again]}, metric="loose")
    assert result.means.to_dict() == {"big": 0.5, "small": 0.25}
    assert result.pairs["first"].item() == "small"


def test_logs_are_checked_against_their_totals_and_questions(runs, tmp_path):
    cut = harness(tmp_path, "cut", "sums", [1, 0, 0, 0], reported=0.4)
    assert "reports 0.4 for cut" in str(mc.compare_items([runs[0], cut], metric="loose"))
    shifted = harness(tmp_path, "shifted", "sums", [1, 0, 0, 0], first_doc=1)
    with pytest.raises(mc.InputError, match="different questions"):
        mc.compare_items([runs[0], shifted])
    with pytest.raises(mc.InputError, match="Name the logs of one task"):
        mc.compare_items([runs[0], harness(tmp_path, "other", "poems", [1, 0, 0, 0])])


def test_what_cannot_be_read_from_a_log_is_refused(runs):
    for files, options, message in [
        (runs, {"metric": "bleu"}, "not a number for each item"),
        (runs, {"metric": "f1"}, "is not in the logs"),
        (runs, {"groups": "choices"}, "Choose from: topic, task"),
        (runs, {"item": "id"}, "is for tables"),
        ([runs[0], runs[0]], {}, "are the same run"),
        (list(runs[0].parent.glob("results*")), {}, "only the totals"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            mc.compare_items(files, **options)
    runs[0].write_text(runs[0].read_text() + "{}")
    with pytest.raises(mc.InputError, match="cut or edited"):
        mc.compare_items(runs)


@pytest.mark.parametrize(
    ("name", "packing"),
    [("a.json", None), ("a.eval", zipfile.ZIP_ZSTANDARD), ("a.eval", zipfile.ZIP_DEFLATED)],
)
def test_inspects_grades_are_averaged_over_epochs(tmp_path, name, packing):
    log = inspect(tmp_path / name, "lab/a", "CIPN CC-I", reported=0.5, packing=packing)
    result = mc.compare_items(log, missing="worst")
    assert result.means.to_dict() == {"lab/a": (1 + 0.5 + 0.25 + 0) / 4}
    assert "4 items has 2 samples" in str(result)
    assert result.higher_is_better
    with pytest.raises(mc.InputError, match="higher or lower"):
        mc.compare_items(log, metric="length", missing="drop-items")


def test_a_sample_that_failed_is_missing(tmp_path):
    logs = [
        inspect(tmp_path / f"{m}.eval", m, grades) for m, grades in (("a", "CC-"), ("b", "IC-"))
    ]
    with pytest.raises(mc.InputError, match="'a' lacks 1 and 'b' lacks 1"):
        mc.compare_items(logs)


def test_a_run_that_was_cut_off_is_read_from_its_journal(tmp_path):
    result = mc.compare_items(inspect(tmp_path / "a.eval", "a", "CCIC", status="started"))
    assert result.means.item() == 0.75
    assert "did not finish" in str(result)


def test_a_damaged_archive_is_named(tmp_path):
    path = inspect(tmp_path / "a.eval", "a", "CCIC", packing=zipfile.ZIP_STORED)
    whole = path.read_bytes()
    for content in (whole.replace(b"success", b"suXcess"), whole[:200]):
        path.write_bytes(content)
        with pytest.raises(mc.InputError, match="damaged"):
            mc.compare_items(path)


def edited(path, change):
    log = json.loads(path.read_text())
    change(log)
    path.write_text(json.dumps(log))
    return path


# The three items have 2, 1 and 0 right answers in three epochs.
@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        ("mean", [2 / 3, 1 / 3]),
        ("max", [1, 1]),
        ("min", [0, 0]),
        ("median", [1, 0]),
        ("mode", [1, 0]),
        ("majority", [1, 0]),
        ("at_least_2", [1, 0]),
        ("pass_at_2", [1, 2 / 3]),
        ("pass_k_2", [1 / 3, 0]),
    ],
)
def test_epochs_are_reduced_as_the_log_says(tmp_path, reducer, expected):
    log = inspect(tmp_path / "a.json", "a", "CCI CII III")
    edited(log, lambda log: log["eval"].update(config={"epochs_reducer": [reducer]}))
    assert mc.compare_items(log).means.item() == approx(sum(expected) / 3)


def test_an_unknown_reducer_is_refused(tmp_path):
    log = inspect(tmp_path / "a.json", "a", "CCI CII")
    edited(log, lambda log: log["results"]["scores"][0].update(reducer="mine"))
    with pytest.raises(mc.InputError, match="'mine'"):
        mc.compare_items(log)


def test_the_headline_and_the_clusters_are_the_logs(tmp_path):
    log = inspect(tmp_path / "a.json", "a", "CICCIC")
    stderr = {"stderr": {"value": 0.1, "params": {"cluster": "topic"}}}
    edited(log, lambda log: log["results"]["scores"][0]["metrics"].update(stderr))
    assert mc.compare_items(log).design.grouped
    edited(
        log, lambda log: log["eval"].update(headline_metric={"scorer": "style", "score": "calm"})
    )
    result = mc.compare_items(log, higher_is_better=True)
    assert (result.metric, result.design.grouped) == ("style/calm", False)


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log["samples"][0].update(invalidation={"reason": "leaked"}),
        lambda log: log["samples"][0]["scores"].update(style={"value": float("nan")}),
        lambda log: log.update(status="cancelled", samples=log["samples"][1:]),
    ],
)
def test_invalidated_unscored_and_unfinished_samples_are_missing(tmp_path, change):
    log = edited(inspect(tmp_path / "a.json", "a", "CICC"), change)
    edited(log, lambda log: log["eval"].update(dataset={"sample_ids": [1, 2, 3, 4]}))
    with pytest.raises(mc.InputError, match="1 of 4 items"):
        mc.compare_items(log, metric="calm")


def test_groups_come_from_the_full_metadata(tmp_path):
    log = json.loads(inspect(tmp_path / "a.json", "a", "CICCIC").read_text())
    samples = log.pop("samples")
    with zipfile.ZipFile(tmp_path / "a.eval", "w") as archive:
        archive.writestr("header.json", json.dumps(log))
        short = [sample | {"metadata": {"topic": "..."}} for sample in samples]
        archive.writestr("summaries.json", json.dumps(short))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    assert "2 groups" in str(mc.compare_items(tmp_path / "a.eval", groups="topic"))


def test_tasks_that_point_opposite_ways_are_not_pooled(runs, tmp_path):
    other = harness(tmp_path, "org/big", "insults", [1, 0], date="2025-04-01T10-00-00.5")
    results = other.with_name("results_2025-04-01T10-00-00.5.json")
    edited(results, lambda log: log["higher_is_better"]["insults"].update(exact_match=False))
    assert mc.compare_items(other, metric="loose").higher_is_better is False
    with pytest.raises(mc.InputError, match="differ in the direction"):
        mc.compare_items([runs[0], other], metric="loose")


def test_a_scorer_of_zeros_and_ones_has_no_direction_of_its_own(tmp_path):
    log = inspect(tmp_path / "a.json", "a", "CICCIC")
    with pytest.raises(mc.InputError, match="higher_is_better=False"):
        mc.compare_items(log, metric="calm")
    edited(log, lambda log: log.pop("results"))
    assert mc.compare_items(log, metric="match").higher_is_better
    log.write_text(log.read_text().replace("calm", "ok"))
    assert mc.compare_items(log, metric="ok").higher_is_better


@pytest.mark.parametrize("names", [["strict", "loose"], []])
def test_the_filters_of_an_old_harness_are_told_by_their_order(runs, names):
    for path in runs:
        lines = map(json.loads, path.read_text().splitlines())
        old = [{k: v for k, v in line.items() if k not in ("filter", "metrics")} for line in lines]
        path.write_text("\n".join(map(json.dumps, old)))
        configs = {"sums": {"filter_list": [{"name": name} for name in names]}}
        edited(path.with_name(f"results_{DATE}.json"), lambda r, c=configs: r.update(configs=c))
    assert mc.compare_items(runs).means["org/big"] == 0
    assert mc.compare_items(runs, metric="loose" if names else "filter2").means["org/big"] == 0.75


def test_the_harnesss_totals_are_results_without_their_groups(tmp_path):
    for at, model in enumerate(["org/big", "org/small"]):
        totals = {"alias": "x", "sample_len": 30, "acc,none": 0.75 - at / 4, "acc_stderr,none": 0.1}
        results = dict.fromkeys(["exams", "law", "maths"], totals)
        about = {"configs": {"law": {}, "maths": {}}, "n-shot": {}, "model_name": model}
        (tmp_path / f"results_{at}.json").write_text(json.dumps({"results": results, **about}))
    scores = mc.read_scores(sorted(tmp_path.iterdir()))
    assert (scores.datasets, scores.metrics) == (("law", "maths"), ("acc",))
    assert mc.rank(scores).mean_ranks.to_dict() == {"org/big": 1, "org/small": 2}
