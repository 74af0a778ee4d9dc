"""Threads under one budget, and a real Dask cluster on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from running import run, succeed
from studies import mixed_frame

from causalcli import workers
from causalcli.errors import CausalError


def test_nested_work_keeps_its_order_and_stays_within_the_budget():
    running, peaks, lock = set(), [], threading.Lock()

    def inner(number):
        with lock:
            running.add(number)
            peaks.append(len(running))
        time.sleep(0.01)
        running.remove(number)
        return number

    with workers.budget(3):
        nested = workers.share(lambda ten: workers.share(inner, range(ten, ten + 10)), [0, 10])
    assert nested == [list(range(10)), list(range(10, 20))]
    assert 1 < max(peaks) <= 3


def test_a_failure_in_any_thread_reaches_the_caller():
    with workers.budget(2), pytest.raises(ZeroDivisionError):
        workers.share(lambda number: 1 / number, [3, 2, 1, 0, 1])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from distributed import Client

    folder = tmp_path_factory.mktemp("dask")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", folder / "scheduler.json"]
    with ExitStack() as stack:

        def start(*args, setup=""):
            command = [
                sys.executable,
                "-c",
                f"import sys; {setup}from dask.__main__ import main; main()",
                *args,
                *local,
            ]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", setup="sys.modules['causalcli'] = None; ")  # It needs only Dask.
        processes = [start("worker", "--nthreads", "1", "--no-nanny", "--name", name) for name in "ab"]
        client = stack.enter_context(Client(scheduler_file=folder / "scheduler.json", set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        address = json.loads((folder / "scheduler.json").read_text())["address"]
        mixed_frame(600).to_csv(folder / "table.csv", index=False)
        yield SimpleNamespace(
            flag=["--scheduler", address], client=client, workers=processes, table=folder / "table.csv"
        )


def tasks_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.xdist_group("dask")
class TestCluster:
    @pytest.mark.parametrize(
        "flags", [["auto"], ["x-kunzel"], ["s", "--tune", "--trials", "3", "--folds", "2"]], ids=str
    )
    def test_fit_gives_the_local_model(self, cluster, flags, tmp_path):
        fit = ["fit", cluster.table, "-x", "all", "--learner", *flags, "-o"]
        succeed(*fit, tmp_path / "local.pkl")
        before = tasks_done(cluster)
        succeed(*fit, tmp_path / "remote.pkl", *cluster.flag)
        assert tasks_done(cluster) > before
        assert (tmp_path / "remote.pkl").read_bytes() == (tmp_path / "local.pkl").read_bytes()

    def test_predict_gives_the_local_rows_for_a_folder(self, cluster, tmp_path):
        succeed("fit", cluster.table, "-x", "all", "--learner", "t", "--no-summary", "-o", tmp_path / "m.pkl")
        (tmp_path / "parts").mkdir()
        for part in range(11):
            mixed_frame(30, part).assign(region="mars" if part else "east").to_parquet(
                tmp_path / f"parts/{part}.parquet"
            )
        predict = ["predict", tmp_path / "parts", "-m", tmp_path / "m.pkl"]
        before = tasks_done(cluster)
        assert succeed(*predict, *cluster.flag) == succeed(*predict)
        assert tasks_done(cluster) >= before + 11

    @pytest.mark.parametrize("name", ["causalcli", "lightgbm"])
    def test_a_worker_with_another_version_is_named(self, cluster, tmp_path, monkeypatch, name):
        ours = workers._installed()
        monkeypatch.setattr(workers, "_installed", lambda: ours | {name: "99"})
        ran = run("fit", cluster.table, "-x", "all", "--learner", "t", "-o", tmp_path / "m.pkl", *cluster.flag)
        assert ran.code == 1 and f"has {name} {ours[name]}, and this machine has 99" in ran.stderr

    def test_a_worker_without_the_package_is_named(self, cluster):
        cluster.client.run(exec, "import sys; sys.modules['causalcli.workers'] = None", {})
        with workers.budget(1, cluster.flag[1]), pytest.raises(CausalError, match="lacks causalcli"):
            workers.spread(abs, [1, 2])
        cluster.client.run(exec, "import sys; del sys.modules['causalcli.workers']", {})

    def test_compare_survives_the_loss_of_a_worker(self, cluster, tmp_path):
        tables = [tmp_path / f"{draw}.csv" for draw in range(6)]
        for draw, path in enumerate(tables):
            mixed_frame(300, draw).to_csv(path, index=False)
        compare = ["compare", *tables, "-x", "all", "--learner", "t,dr", "--json"]

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline:
                names = cluster.client.scheduler_info()["workers"]
                for address, tasks in cluster.client.processing().items():
                    if any("run_on_worker" in str(task) for task in tasks):
                        return cluster.workers["ab".index(names[address]["name"])].kill()
            return None

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        remote = succeed(*compare, *cluster.flag)
        killer.join()
        assert [process.poll() for process in cluster.workers].count(None) == 1
        assert remote.json == succeed(*compare).json

    def test_the_job_ends_when_the_last_worker_dies(self, cluster, monkeypatch):
        monkeypatch.setattr(workers, "RESTART_SECONDS", 0)
        with workers.budget(1, cluster.flag[1]), pytest.raises(CausalError, match="lost its last worker"):
            workers.spread(os._exit, [1, 1])


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        ran = run("fit", "table.csv", "-x", "all", "-o", tmp_path / "m.pkl", "--scheduler", address)
    assert ran.code == 1
    assert f"No Dask scheduler answers at {address}" in " ".join(ran.stderr.split())


@pytest.mark.parametrize("jobs", [1, 2])
def test_reading_ahead_keeps_the_order_and_passes_on_a_failure(jobs):
    seen = []
    with workers.budget(jobs), pytest.raises(ZeroDivisionError):
        seen.extend(workers.ahead(6 // number for number in (1, 2, 3, 0, 6)))
    assert seen == [6, 3, 2]
