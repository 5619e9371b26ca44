"""A real Dask scheduler and real worker processes, on loopback."""

import os
from functools import partial

import numpy as np
import pytest

import rankcast as rc
from rankcast import parallel
from rankcast.cli import main
from rankcast.scores import sources

distributed = pytest.importorskip("distributed", reason="needs the Dask extra")


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def embedded(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CELLS", 1000)
    monkeypatch.setattr(sources, "CACHE_CELLS", 1000)
    gallery, noise = np.random.default_rng(0).normal(size=(2, 400, 8))
    return partial(rc.ScoreSet.from_embeddings, gallery + 0.5 * noise, gallery)


def test_map_jobs_runs_in_workers_and_keeps_the_order(scheduler):
    for options in ({"jobs": 2}, {"scheduler": scheduler}):
        with parallel.running_on(**options):
            results = list(parallel.map_jobs(lambda item: (item, os.getpid()), range(30)))
        assert [item for item, _ in results] == list(range(30))
        assert os.getpid() not in {process for _, process in results}


def test_a_cluster_gives_the_same_forecast_and_back_test(scheduler, embedded):
    def compute_tables():
        test = rc.backtest(embedded(), pilot_sizes=[50], repeats=3, methods=["default"])
        return rc.forecast(embedded(), [5000]).table, test.table

    with parallel.running_on(scheduler=scheduler):
        distributed_tables = compute_tables()
    assert all(
        first.equals(second)
        for first, second in zip(distributed_tables, compute_tables(), strict=True)
    )


def test_the_command_prints_the_same_with_a_scheduler(scheduler, embedded, tmp_path, capsys):
    np.save(tmp_path / "scores.npy", embedded().to_matrix())
    outputs = []
    for options in ([], ["--scheduler", scheduler]):
        assert main(["evaluate", str(tmp_path / "scores.npy"), "--json", *options]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]


def test_blocks_of_a_failed_worker_are_recomputed(scheduler, embedded, tmp_path):
    marker_path = tmp_path / "died"

    def compute_maxima(block):
        if block.rows.start == 200 and not marker_path.exists():
            marker_path.touch()
            os._exit(1)
        return block.scores.max(axis=1)

    with parallel.running_on(scheduler=scheduler):
        best = np.concatenate(list(embedded().map_blocks(compute_maxima)))
    assert marker_path.exists()
    np.testing.assert_allclose(best, embedded().to_matrix().max(axis=1))


def test_unreachable_scheduler_raises(monkeypatch):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        address = cluster.scheduler_address
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with pytest.raises(rc.InputError, match="dask scheduler"), parallel.running_on(None, address):
        pass


def test_generate_batches_covers_the_range_once():
    assert parallel.generate_batches(5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    assert parallel.generate_batches(2, 0) == [slice(0, 1), slice(1, 2)]
