"""What runs on a Dask worker: the declaration of what it has, and a task.

An error that would come again is a task's result. Any other is raised, and Dask retries the task.
"""

import json
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType

from distributed import Status, Worker, get_worker
from distributed.system import MEMORY_LIMIT

from . import _native

# Dask's resources. A worker has as much of its SIMD path as it has threads.
THREADS, MEMORY, PATH = "semspace-threads", "semspace-memory", "semspace-path-"
# Dask pauses a worker at 80% of its memory limit.
SHARE_OF_MEMORY = 0.7
# Slurm and Kubernetes kill a process 30 seconds after they have asked it to end.
SAVING_SECONDS = 25
# The outcome of a task that stopped because its worker is leaving.
PREEMPTED = '"preempted"'

terminated = threading.Event()
# The running tasks, each with its mark.
running: dict[object, Path] = {}


class MachineFailed(Exception):
    """Holds the outcome of a task that may go better on another try."""


def running_mark(report: str) -> Path:
    """This file outlasts a task only if its worker died under it without notice."""
    return Path(report).with_suffix(".running")


async def declare(dask_worker: Worker) -> None:
    """Gives a worker the resources that tasks ask for. They bind no other work, so they may outlast the build."""
    worker, threads = dask_worker, dask_worker.state.nthreads
    memory = int(SHARE_OF_MEMORY * (worker.memory_manager.memory_limit or MEMORY_LIMIT))
    _save_on_sigterm()
    await worker.set_resources(**{THREADS: threads, MEMORY: memory, PATH + _native.simd(): threads})
    # Only a change of status has the scheduler look again at the tasks that no worker could take.
    if worker.status == Status.running:
        worker.status = Status.paused
        worker.status = Status.running


def _save_on_sigterm() -> None:
    """Has SIGTERM wait until the running tasks have saved their state, and then do what it did before."""
    if threading.current_thread() is not threading.main_thread():
        return
    before = signal.getsignal(signal.SIGTERM)
    if before is None or before == signal.SIG_IGN or getattr(before, "__module__", None) == __name__:
        return

    def save(number: int, _: FrameType | None) -> None:
        terminated.set()
        for mark in list(running.values()):
            mark.unlink(missing_ok=True)
        deadline = time.monotonic() + SAVING_SECONDS
        while running and time.monotonic() < deadline:
            time.sleep(0.05)
        signal.signal(number, before)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, save)


def work(text: str) -> str:
    """Each task that ends well is logged as an event of the topic `semspace`."""
    worker, task, key = get_worker(), json.loads(text), object()

    def is_leaving() -> bool:
        return terminated.is_set() or worker.status in (Status.closing, Status.closed)

    running[key] = running_mark(task["report"])
    # A task that cannot see its folder says so itself.
    with suppress(OSError):
        running[key].touch()
    try:
        result = _native.work(text, str(worker.address), is_leaving)
    finally:
        with suppress(OSError):
            running.pop(key).unlink()
    match json.loads(result):
        case {"Ok": done}:
            worker.log_event("semspace", {"task": task["name"], "seconds": done["seconds"], "memory": done["memory"]})
        case {"Err": {"kind": "TryAgain"}} if is_leaving():
            return PREEMPTED
        case {"Err": {"kind": "Failure"}}:
            raise MachineFailed(result)
    return result
