"""Hands a build's tasks to Dask, and runs them on its workers. src/python/dask.rs is the other half.

An error that would come again is a task's result, which the tasks after it pass on. Any other is raised, and retried.
"""

import json
import os
import queue
import threading
import time
import uuid
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, Self

from distributed import Client, Future, KilledWorker, Status, Worker, WorkerPlugin, get_client, get_worker, secede
from distributed.comm.addressing import get_address_host_port

from . import _native
from ._errors import UsageError

RETRIES = 2
# How long `wait` holds up a stop.
PATIENCE_SECONDS = 0.1
FETCH_SECONDS = 5
CONNECT_SECONDS = 30
# A worker has plenty of the resource that is named after its SIMD path.
PATH = "semspace-path-"
PLENTY = 1_000_000
# A worker has memory for one task that leads others.
LEADING: dict[str, threading.Lock] = {}


class Declaration(WorkerPlugin):
    """Gives each worker its resource, those that join later too."""

    name = "semspace"
    idempotent = True

    async def setup(self, worker: Worker) -> None:
        await worker.set_resources(**{PATH + _native.simd(): PLENTY})
        # Only a change of status has the scheduler look again at the tasks that no worker could take.
        if worker.status == Status.running:
            worker.status = Status.paused
            worker.status = Status.running


class MachineFailed(Exception):
    """Holds the outcome of a task that may go better on another try."""


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.demand: Future[int] | None = None

    @classmethod
    def prepared(cls, client: Client) -> Self:
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError("the first argument must be a distributed.Client that is not asynchronous")
        if client.status != "running":
            raise UsageError(f"the client is {client.status}")
        try:
            client.register_plugin(Declaration())
        except ImportError as error:
            remedy = "install semspace where the scheduler and the workers run"
            raise UsageError(f"the cluster cannot run a build: {error}\n  fix: {remedy}") from error
        return cls(client)

    def slots(self) -> list[str]:
        """The SIMD path of each thread of each worker."""
        if self.client.scheduler is None:
            raise ConnectionError("the connection to the scheduler is lost")
        workers = self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"].values()
        if not workers and not self.demand:
            # An adaptive cluster starts no worker before it has a task.
            self.demand = self.client.submit(int, pure=False)
        paths = [(name, it["nthreads"]) for it in workers for name in it["resources"] if name.startswith(PATH)]
        return [name.removeprefix(PATH) for name, threads in paths for _ in range(threads)]

    def submit(self, tasks: str) -> "Batch":
        return Batch(self.client, json.loads(tasks))


def connect(address: str) -> Cluster:
    """The address is checked first: a client that fails on its way up keeps the process from ending."""
    if os.path.isfile(address) or address.endswith(".json"):
        address = _address_in(Path(address))
    get_address_host_port(address, strict=False)
    return Cluster.prepared(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))


def _address_in(file: Path) -> str:
    """A scheduler that is starting has not written it yet."""
    deadline = time.monotonic() + CONNECT_SECONDS
    while not (file.exists() and file.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.1)
    try:
        return str(json.loads(file.read_bytes())["address"])
    except (ValueError, LookupError, TypeError):
        raise ValueError("this is not a scheduler's file") from None


class Batch:
    """Tasks that were submitted together."""

    def __init__(self, client: Client, tasks: list[dict[str, Any]]) -> None:
        self.client = client
        self.ended: queue.SimpleQueue[Future[str]] = queue.SimpleQueue()
        self.places: dict[object, tuple[int, Future[str]]] = {}
        futures: list[Future[str]] = []
        for at, task in enumerate(tasks):
            future = client.submit(
                work,
                json.dumps(task),
                *(futures[before] for before in task["after"]),
                key=f"{task['name']}-{uuid.uuid4().hex}",
                resources={PATH + task["simd"]: 1} if task["simd"] else None,
                retries=RETRIES,
                # A stage waits for its parts.
                priority=int(task["kind"] != "stage"),
            )
            future.add_done_callback(self.ended.put)
            futures.append(future)
            self.places[future.key] = at, future

    def wait(self) -> tuple[int, str] | None:
        """A task's place and its outcome, if one ends soon."""
        try:
            future = self.ended.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            return None
        try:
            outcome = future.result(timeout=FETCH_SECONDS)
        except TimeoutError:
            # Its worker has died with it, and it runs again.
            self.ended.put(future)
            return None
        except MachineFailed as failure:
            outcome = failure.args[0]
        except KilledWorker as killed:
            problem = f"each worker that ran {str(killed.task).rpartition('-')[0]} died"
            remedy = "see the workers' logs; they may need more memory or time"
            outcome = json.dumps({"Err": {"kind": "Failure", "problem": problem, "remedy": remedy}})
        except CancelledError:
            raise ConnectionError("the scheduler is gone, or has cancelled the build's tasks") from None
        future.release()
        return self.places.pop(future.key)[0], outcome

    def close(self) -> None:
        """Calls off the tasks that have not ended."""
        if self.places:
            self.client.cancel([future for _, future in self.places.values()])
        self.places.clear()


def work(text: str, *before: str) -> str:
    """Runs on a worker. Each task that ends well is logged as an event of the topic `semspace`."""
    if failed := [outcome for outcome in before if "Err" in json.loads(outcome)]:
        return failed[0]
    worker, task = get_worker(), json.loads(text)
    limit = worker.memory_manager.memory_limit
    share = worker.state.nthreads, int(limit) if limit else None
    if task["leads"]:
        secede()
        with LEADING.setdefault(worker.address, threading.Lock()):
            result = _native.work(text, *share, Cluster(get_client()))
    else:
        result = _native.work(text, *share, None)
    match json.loads(result):
        case {"Ok": done}:
            worker.log_event("semspace", {"task": task["name"], **done})
        case {"Err": {"kind": "Failure"}}:
            raise MachineFailed(result)
    return result
