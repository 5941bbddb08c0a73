"""Hands a build's tasks to Dask, and runs them on its workers. src/python/dask.rs is the other half.

An error that would come again is a task's result, which the tasks after it pass on. Any other is raised, and retried.
"""

import json
import os
import queue
import uuid
from typing import Any, Self

from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_client, get_worker, secede

from . import _native
from ._errors import UsageError

RETRIES = 2
# How long `wait` holds up a stop.
PATIENCE_SECONDS = 0.1
# Resources. A worker has plenty of its own SIMD path, and memory for one task that leads others.
PATH = "semspace-path-"
LEAD = "semspace-lead"
PLENTY = 1_000_000


class Declaration(WorkerPlugin):
    """Gives each worker its resources, those that join later too."""

    name = "semspace"
    idempotent = True

    async def setup(self, worker: Worker) -> None:
        await worker.set_resources(**{PATH + _native.simd(): PLENTY, LEAD: 1})


class MachineFailed(Exception):
    """Holds the outcome of a task that may go better on another try."""


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client

    @classmethod
    def prepared(cls, client: Client) -> Self:
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError("the first argument must be a distributed.Client that is not asynchronous")
        try:
            client.register_plugin(Declaration())
        except ImportError as error:
            remedy = "install semspace where the scheduler and the workers run"
            raise UsageError(f"the cluster cannot run a build: {error}\n  fix: {remedy}") from error
        return cls(client)

    def slots(self) -> list[str]:
        """The SIMD path of each thread of each worker."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        paths = [(name, it["nthreads"]) for it in workers for name in it["resources"] if name.startswith(PATH)]
        return [name.removeprefix(PATH) for name, threads in paths for _ in range(threads)]

    def submit(self, tasks: str) -> "Batch":
        return Batch(self.client, json.loads(tasks))


def connect(address: str) -> Cluster:
    is_file = os.path.isfile(address) or address.endswith(".json")
    where: dict[str, Any] = {"scheduler_file" if is_file else "address": address}
    return Cluster.prepared(Client(**where, set_as_default=False))


class Batch:
    """Tasks that were submitted together."""

    def __init__(self, client: Client, tasks: list[dict[str, Any]]) -> None:
        self.client = client
        self.ended: queue.SimpleQueue[Future[str]] = queue.SimpleQueue()
        self.places: dict[object, tuple[int, Future[str]]] = {}
        futures: list[Future[str]] = []
        for at, task in enumerate(tasks):
            resources = ({PATH + task["simd"]: 1} if task["simd"] else {}) | ({LEAD: 1} if task["leads"] else {})
            future = client.submit(
                work,
                json.dumps(task),
                *(futures[before] for before in task["after"]),
                key=f"{task['name']}-{uuid.uuid4().hex}",
                resources=resources or None,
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
            at, future = self.places.pop(self.ended.get(timeout=PATIENCE_SECONDS).key)
        except queue.Empty:
            return None
        try:
            return at, future.result()
        except MachineFailed as failure:
            return at, failure.args[0]
        except KilledWorker as killed:
            problem = f"the workers died that ran {killed.task}"
            return at, json.dumps({"Err": {"kind": "Failure", "problem": problem, "remedy": "give them more memory"}})
        finally:
            future.release()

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
    if task["leads"]:
        secede()
    cluster = Cluster(get_client()) if task["leads"] else None
    limit = worker.memory_manager.memory_limit
    result = _native.work(text, worker.state.nthreads, int(limit) if limit else None, cluster)
    match json.loads(result):
        case {"Ok": done}:
            worker.log_event("semspace", {"task": task["name"], **done})
        case {"Err": {"kind": "Failure"}}:
            raise MachineFailed(result)
    return result
