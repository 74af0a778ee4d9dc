"""The one owner of threads, of forks and of the Dask cluster.

Work is split the same way under any budget, and every library call is single-threaded, so results never vary.
"""

import hashlib
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from operator import call
from pathlib import Path
from typing import Any
lazy from importlib import metadata

lazy import joblib  # it honours a container's CPU limit
lazy from threadpoolctl import threadpool_limits

from causalcli import __version__, forks
from causalcli.errors import CausalError, UsageError

CONNECT_SECONDS = 5
RESTART_SECONDS = 15
"""How long a cluster may be without workers, as it is while Dask restarts its only one."""


@dataclass(eq=False)
class _Budget:
    jobs: int = 1
    busy: int = 1
    client: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def claim(self) -> bool:
        with self.lock:
            free = self.busy < self.jobs
            self.busy += free
            return free

    def adjust(self, change: int) -> None:
        with self.lock:
            self.busy += change


@dataclass
class _Crew:
    """The threads that work through one list."""

    budget: _Budget
    work: Callable[[Any], Any]
    pending: deque[tuple[int, Any]]
    results: dict[int, Any] = field(default_factory=dict)
    failures: dict[int, BaseException] = field(default_factory=dict)
    helpers: list[threading.Thread] = field(default_factory=list)

    def drain(self) -> None:
        while not self.failures:
            try:
                index, item = self.pending.popleft()
            except IndexError:
                return
            if self.pending and self.budget.claim():
                helper = threading.Thread(target=self._assist, daemon=True)
                helper.start()
                self.helpers.append(helper)
            try:
                self.results[index] = self.work(item)
            except BaseException as failure:
                self.failures[index] = failure

    def _assist(self) -> None:
        self.drain()
        self.budget.adjust(-1)


_budgets = [_Budget()]
_forks_allowed = threading.Event()


def allow_forks() -> None:
    """For a process of our own. A library may not fork its host, whose threads it cannot know."""
    if sys.platform == "linux":
        _forks_allowed.set()


def jobs() -> int:
    return _budgets[-1].jobs


def clustered() -> bool:
    return _budgets[-1].client is not None


@contextmanager
def budget(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Allow `jobs` threads (default: the CPUs that this process may use), and the cluster at `scheduler`."""
    if jobs is not None and jobs < 1:
        raise UsageError("--jobs must be 1 or more.")
    if jobs is None and scheduler is None and len(_budgets) > 1:
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(_single_threaded_blas())
        client = stack.enter_context(_connect(scheduler)) if scheduler else None
        current = _Budget(jobs or joblib.cpu_count(), client=client)
        _budgets.append(current)
        stack.callback(_budgets.remove, current)
        yield


def share[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order, on this thread and on any that the budget has free. Calls may nest."""
    crew = _Crew(_budgets[-1], work, deque(enumerate(items)))
    crew.drain()
    if crew.helpers:
        crew.budget.adjust(-1)  # while this thread waits, nested work may use its place
        try:
            for helper in crew.helpers:
                helper.join()
        finally:
            crew.budget.adjust(+1)
    if crew.failures:
        raise crew.failures[min(crew.failures)]
    return [crew.results[index] for index in range(len(crew.results))]


def ahead[Item](items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made on a spare thread while the caller works on the one before."""
    current, source = _budgets[-1], iter(items)
    if current.jobs == 1:
        yield from source
        return

    def fetch() -> list[Item]:
        current.adjust(+1)
        try:
            return list(islice(source, 1))
        finally:
            current.adjust(-1)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(fetch)
        while ready := coming.result():
            coming = pool.submit(fetch)
            yield ready.pop()


def spread[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], advance: Callable[[], None] = lambda: None
) -> list[Result]:
    """Like `share`, but on the cluster if there is one; so `work` and the items must pickle."""
    items = list(items)
    client = _budgets[-1].client

    def counted(result: Result) -> Result:
        advance()
        return result

    if client is None or len(items) < 2:
        return share(lambda item: counted(work(item)), items)
    return [counted(result) for result in _on_cluster(client, work, items)]


def compute[Result](jobs: Sequence[Callable[[], Result]], meanwhile: Callable[[], Any] | None = None) -> list[Result]:
    """Like `spread`, for jobs that spend their time in Python and only return a result. `meanwhile` runs here."""
    current, own = _budgets[-1], [meanwhile] if meanwhile else []
    processes = min(current.jobs, len(own) + len(jobs))
    if current.client is not None and len(jobs) > 1:
        share(call, own)
        return spread(lambda number: jobs[number](), range(len(jobs)))
    alone = _forks_allowed.is_set() and current.busy == 1 and current.client is None
    if not (alone and processes > 1 and len(jobs) <= forks.MOST_JOBS):
        return share(call, [*own, *jobs])[len(own) :]
    _budgets.append(_Budget(current.jobs // processes))
    try:
        return forks.on_forks(jobs, processes - 1, own)
    finally:
        _budgets.pop()


def _on_cluster[Item, Result](client: Any, work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
    import cloudpickle
    from distributed import KilledWorker

    run = _runner()
    try:
        if not client.nthreads():
            raise CausalError("The Dask cluster has no workers. Start one with `dask worker ADDRESS`.")
        # Sent once, and as a task rather than scattered, so that it survives the loss of a worker.
        sent = client.submit(bytes, cloudpickle.dumps(work), pure=False)
        for future in [client.submit(run, sent, cloudpickle.dumps(item), pure=False) for item in items]:
            _wait_while_workers_live(client, future)
            mismatch, result = future.result()
            if mismatch:
                raise CausalError(f"{mismatch}. Install the same on every worker, and restart them.")
            yield result
    except KilledWorker as error:
        raise CausalError(
            "Every Dask worker that took a piece of this job died, perhaps for lack of memory. See their logs."
        ) from error
    except (OSError, CancelledError) as error:
        raise CausalError("The Dask scheduler went away or dropped the job. See its log, and run again.") from error


def _wait_while_workers_live(client: Any, future: Any) -> None:
    last_seen = time.monotonic()
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.5)
        if future.done() or client.nthreads():
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > RESTART_SECONDS:
            raise CausalError("The Dask cluster lost its last worker. See the workers' logs, start one, and run again.")


def _runner() -> Callable[[bytes, bytes], tuple[str | None, Any]]:
    """A nested function travels as code, so neither the scheduler nor a worker needs causalcli to load it."""
    ours = _installed()

    def run_on_worker(work: bytes, item: bytes) -> tuple[str | None, Any]:
        import pickle

        from distributed import get_worker

        worker = f"The Dask worker {get_worker().address}"
        try:
            from causalcli.workers import _installed, _single_threaded_blas
        except ImportError:
            return f"{worker} lacks causalcli {ours['causalcli']}, or has another version", None
        for name, version in _installed().items():
            if version != ours.get(name):
                return f"{worker} has {name} {version}, and this machine has {ours.get(name)}", None
        _single_threaded_blas()
        return None, pickle.loads(work)(pickle.loads(item))

    return run_on_worker


@cache
def _installed() -> dict[str, str]:
    """The versions that decide a result. Ours includes the source, since builds between releases share a number."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py"), key=lambda path: path.parts):
        digest.update(path.read_text(encoding="utf-8").encode())
    versions = {"causalcli": f"{__version__} (build {digest.hexdigest()[:8]})"}
    for library in ("numpy", "scipy", "scikit-learn", "lightgbm", "xgboost"):
        versions[library] = next((found.version for found in metadata.distributions(name=library)), "none")
    return versions


def _single_threaded_blas() -> AbstractContextManager[Any]:
    if "numpy" not in sys.modules:
        # Nothing is loaded yet, so the environment covers every library at no cost.
        for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
            os.environ[name] = "1"
        return nullcontext()
    import scipy.linalg  # noqa: F401  (scipy has a BLAS of its own, and only loaded ones can be limited)

    return threadpool_limits(1, "blas")


def _connect(address: str) -> AbstractContextManager[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs Dask. Install causalcli with its extra: pip install '.[dask]'") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CausalError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, or leave out --scheduler."
        ) from None
