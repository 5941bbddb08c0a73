"""Hands a build's tasks to Dask. src/python/dask.rs is the other half, and _worker.py runs the tasks."""

import json
import logging
import os
import queue
import threading
import time
import uuid
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.comm.addressing import get_address_host_port

from ._errors import UsageError
from ._worker import MEMORY, PATH, PREEMPTED, THREADS, MachineFailed, declare, running_mark, work

RETRIES = 2
# Dask gives a task up when it has lost four workers. It is submitted again so often, unless they were pre-empted.
RESUBMISSIONS = 2
# How long `wait` holds up a stop.
PATIENCE_SECONDS = 0.1
LOOK_SECONDS = 1
FETCH_SECONDS = 5
CONNECT_SECONDS = 30


class Cluster:
    """Several stages use it at once. It leaves no plugin behind: it finds new workers by looking."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError("the first argument must be a distributed.Client that is not asynchronous")
        if client.status != "running":
            raise UsageError(f"the client is {client.status}")
        self.client = client
        self.demand: Future[int] | None = None
        self.lock = threading.Lock()
        self.capacities: list[dict[str, object]] = []
        self.next_look = 0.0
        self.lacking: set[str] = set()

    def workers(self) -> str:
        """What each worker has for tasks. One that lacks semspace is left alone."""
        with self.lock:
            if not self.capacities or time.monotonic() > self.next_look:
                self.capacities = self._look()
                self.next_look = time.monotonic() + LOOK_SECONDS
            return json.dumps(self.capacities)

    def _resources(self) -> dict[str, dict[str, float]]:
        if self.client.scheduler is None:
            raise ConnectionError("the connection to the scheduler is lost")
        workers = self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"]
        return {address: worker["resources"] for address, worker in workers.items()}

    def _look(self) -> list[dict[str, object]]:
        workers = self._resources()
        if new := [address for address, has in workers.items() if THREADS not in has and address not in self.lacking]:
            # A worker may leave at any moment, and is then missing from the next look.
            with suppress(OSError, KeyError):
                outcomes = self.client.run(declare, workers=new, on_error="return")
                self.lacking |= {address for address, outcome in outcomes.items() if isinstance(outcome, ImportError)}
            workers = self._resources()
        # An adaptive cluster starts no worker before it has a task.
        self.demand = None if workers else self.demand or self.client.submit(int, pure=False)
        return [
            {"simd": name.removeprefix(PATH), "threads": int(has[THREADS]), "memory": int(has[MEMORY])}
            for has in workers.values()
            for name in has
            if name.startswith(PATH) and THREADS in has
        ]

    def submit(self, tasks: str) -> "Batch":
        return Batch(self.client, json.loads(tasks))


def connect(address: str) -> Cluster:
    """For the command. The address is checked first: a client that fails to start keeps the process from ending."""
    # Dask's own lines would break a JSON log. What the build cannot get past comes as an error.
    logging.captureWarnings(True)
    logging.disable()
    if os.path.isfile(address) or address.endswith(".json"):
        address = _address_in(Path(address))
    get_address_host_port(address, strict=False)
    return Cluster(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))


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
    """Tasks of one kind and one demand."""

    def __init__(self, client: Client, tasks: list[dict[str, Any]]) -> None:
        self.client, self.tasks = client, tasks
        self.ended: queue.SimpleQueue[Future[str]] = queue.SimpleQueue()
        self.places: dict[object, tuple[int, Future[str]]] = {}
        self.resubmissions = [0] * len(tasks)
        if tasks:
            self._submit(list(range(len(tasks))))

    def _submit(self, places: list[int]) -> None:
        first = self.tasks[0]
        path = {PATH + first["simd"]: 1} if first["simd"] else {}
        futures = self.client.map(
            work,
            [json.dumps(self.tasks[at]) for at in places],
            key=[f"{first['name']}-{uuid.uuid4().hex}" for _ in places],
            resources={THREADS: first["threads"], MEMORY: first["memory"]} | path,
            retries=RETRIES,
        )
        for at, future in zip(places, futures, strict=True):
            self.places[future.key] = at, future
            future.add_done_callback(self.ended.put)

    def wait(self) -> tuple[int, str] | None:
        """A task's place and its outcome, if one ends soon."""
        try:
            future = self.ended.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            return None
        at, _ = self.places[future.key]
        try:
            outcome = future.result(timeout=FETCH_SECONDS)
        except TimeoutError:
            # Its worker has died with it, and it runs again.
            self.ended.put(future)
            return None
        except MachineFailed as failure:
            outcome = failure.args[0]
        except KilledWorker:
            outcome = self._after_deaths(at)
        except CancelledError:
            raise ConnectionError("the scheduler is gone, or has cancelled the build's tasks") from None
        future.release()
        del self.places[future.key]
        if outcome == PREEMPTED:
            self._submit([at])
            return None
        return at, outcome

    def _after_deaths(self, at: int) -> str:
        """Only deaths without notice, while the task ran, end a build in the end: the task may be their cause."""
        mark = running_mark(self.tasks[at]["report"])
        if not mark.exists():
            return PREEMPTED
        mark.unlink()
        self.resubmissions[at] += 1
        if self.resubmissions[at] <= RESUBMISSIONS:
            return PREEMPTED
        problem = f"each worker that ran {self.tasks[at]['name']} died"
        remedy = "see the workers' logs; they may need more memory"
        return json.dumps({"Err": {"kind": "Failure", "problem": problem, "remedy": remedy}})

    def close(self) -> None:
        """Calls off the tasks that have not ended."""
        if self.places:
            self.client.cancel([future for _, future in self.places.values()])
        self.places.clear()
