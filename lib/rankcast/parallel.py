"""Run independent jobs through joblib: serially, in several processes, or on a Dask cluster."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from rankcast.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCHES_PER_WORKER = 4
CONNECT_TIMEOUT_SECONDS = 10


def generate_batches(count: int, batch_size: int) -> list[slice]:
    """Return consecutive slices of at most `batch_size` items that cover `range(count)`.

    A `batch_size` below 1, as from `MAX_CELLS // row_length`, counts as 1.
    """
    step = max(batch_size, 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def track_progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Wrap `items` in a progress bar that appears after a second, on a terminal only."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, delay=1, leave=False)


def map_jobs(
    job: Callable[[Item], Result], items: Sequence[Item], label: str = "Working"
) -> Iterator[Result]:
    """Yield `job(item)` for each item, in order. `job` must not use shared random state."""
    if len(items) <= 1 or "joblib" not in sys.modules:  # without joblib, no workers are configured
        return iter(track_progress(map(job, items), len(items), label))
    from joblib import Parallel, delayed, effective_n_jobs

    # A job's data is serialised with every batch, so each worker gets only a few batches.
    worker_count = effective_n_jobs(None)
    batch_count = len(items) if worker_count == 1 else BATCHES_PER_WORKER * worker_count
    batches = generate_batches(len(items), math.ceil(len(items) / batch_count))
    tasks = (delayed(_run_batch)(job, items[batch]) for batch in batches)
    results = chain.from_iterable(Parallel(return_as="generator", batch_size=1)(tasks))
    return iter(track_progress(results, len(items), label))


def _run_batch(job: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    """Return `job(item)` for each item of one worker's batch."""
    return [job(item) for item in batch]


@contextmanager
def running_on(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run score blocks and repeats in parallel inside a `with` block.

    Parameters
    ----------
    jobs : int, optional
        Number of local worker processes.
    scheduler : str, optional
        Address of a Dask scheduler, whose workers run the jobs instead.

    Returns
    -------
    context manager
        With neither argument, it leaves the work in the current process.
    """
    with ExitStack() as stack:
        if jobs or scheduler:
            from joblib import parallel_config

            if scheduler:
                stack.enter_context(_connect_client(scheduler))
                # Scores are embedded in the tasks: scattered data is lost if its worker fails.
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", "Sending large graph")
            stack.enter_context(parallel_config("dask" if scheduler else "loky", n_jobs=jobs or -1))
        yield


def _connect_client(scheduler: str) -> "Client":
    """Return a Dask client for the address `scheduler`, once it has a worker."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('`scheduler` needs the Dask extra: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS)
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler with a worker answers at {scheduler} ({error}). "
            "Start them with `dask scheduler` and `dask worker ADDRESS`."
        ) from None
    return client
