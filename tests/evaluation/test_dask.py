import json
import os
import signal
import sys
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from probes import Probe, calls, values, wait_for
from sklearn.tree import ExtraTreeRegressor

import modelcmp as mc
from modelcmp.cli.main import main
from modelcmp.evaluation import pool

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**settings, dashboard_address=None, silence_logs=50) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def datasets(cancer):
    return {f"shifted {by}": (np.roll(cancer[0], by, axis=1), cancer[1]) for by in range(3)}


def on_dask(*arguments, **options):
    # Shorter than a worker takes to start, so that the retry must do its own waiting.
    with joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.2):
        return mc.benchmark(*arguments, **options)


class Counted(list):
    """Rows that note each time that they are serialised."""

    def __reduce__(self):
        with Path(self.log).open("a") as file:
            file.write(f"sent {os.getpid()}\n")
        return list, (list(self),)


def test_workers_give_the_serial_scores_and_data_is_sent_once(client, datasets, two_models, log):
    rows = Counted(datasets["shifted 0"][0].tolist())
    rows.log, models = log, two_models | {"probe": Probe(log, 0.02)}
    datasets["counted"] = (rows, datasets["shifted 0"][1])
    spread = on_dask(models, datasets, cv=8, confirm=False)
    assert len(set(calls(log)) - {os.getpid()}) == 2
    # Once for the fingerprint, and once for the cluster.
    assert len(calls(log, "sent")) <= 2
    assert_frame_equal(values(spread), values(mc.benchmark(models, datasets, cv=8, confirm=False)))


def test_a_fixed_split_of_a_panel_gives_the_serial_result(client):
    def shaky(X_train, y_train, X_test, random_state):
        return np.random.default_rng(random_state).normal(0, 0.1, len(X_test))

    rng, days = np.random.default_rng(0), pd.date_range("2024", periods=60)
    index = pd.MultiIndex.from_product([range(10), days], names=["shop_id", "date"])
    X, y = pd.DataFrame(rng.normal(size=(600, 2)), index), rng.normal(size=600)
    cv = mc.splits.FixedSplit(index.get_level_values("date") >= days[30], n_runs=3)
    models = [shaky, ExtraTreeRegressor(random_state=0)]
    with distributed.get_task_stream(client) as stream:
        spread = on_dask(models, {"data": (X, y)}, cv=cv)
    serial = mc.evaluate(models, X, y, cv=cv)
    assert stream.data and values(spread)["value"].nunique() == 6
    assert_frame_equal(spread.predictions("shaky"), serial.predictions("shaky"))
    assert mc.compare_scores(spread).pvalue == mc.compare_scores(serial).pvalue


def test_the_command_line_takes_a_scheduler(client, capsys):
    command = ["compare", "--models", "bayes", "tree", "--repeats", "1", "--json"]
    with distributed.get_task_stream(client) as stream:
        assert main([*command, "--scheduler", client.scheduler.address]) == 0
    assert stream.data
    spread = json.loads(capsys.readouterr().out)
    main(command)
    assert spread == json.loads(capsys.readouterr().out)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_killing_every_worker_loses_nothing(client, datasets, two_models, log):
    models = two_models | {"probe": Probe(log, 0.1)}

    def kill_all():
        wait_for(lambda: len(calls(log)) >= 3)
        pids = client.run(os.getpid).values()
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        return set(pids)

    with ThreadPoolExecutor(1) as thread, client.as_current():
        killed = thread.submit(kill_all)
        spread = on_dask(models, datasets, cv=10, confirm=False)
    assert killed.result() and calls(log)[-1] not in killed.result()
    assert len(calls(log)) < 45
    assert_frame_equal(
        values(spread),
        values(mc.benchmark(two_models | {"probe": Probe(log)}, datasets, cv=10, confirm=False)),
    )


def test_resubmitting_is_bounded(cancer, two_models, monkeypatch):
    attempts = []

    def always_lost(data, job):
        attempts.append(job.key)
        raise CancelledError

    monkeypatch.setattr(pool, "run_job", always_lost)
    with pytest.raises(mc.FitError, match="Workers were lost"):
        mc.evaluate(two_models, *cancer, cv=2)
    assert len(attempts) == pool.MOST_ATTEMPTS


def test_waiting_for_workers_is_bounded(cancer, two_models, monkeypatch):
    def no_worker(self, calls):
        raise TimeoutError

    monkeypatch.setattr(pool.Parallel, "__call__", no_worker)
    monkeypatch.setattr(pool, "_PATIENCE", 0.01)
    with pytest.raises(mc.FitError, match="no worker"):
        mc.evaluate(two_models, *cancer, cv=2)
