"""A real Dask scheduler and its workers, each a process on this machine's loopback address."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Client

DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# A scheduler otherwise keeps only its last 1,000 events, and those who count them would miss some.
ALL_EVENTS = {"DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH": "1000000"}


class Loopback:
    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / "scheduler.json"
        self.processes: list[subprocess.Popen[bytes]] = []

    def start(self, *arguments: str) -> None:
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [*DASK, *arguments, *LOCAL, "--scheduler-file", str(self.file)]
            process = subprocess.Popen(command, cwd=self.folder, env=os.environ | ALL_EVENTS, stdout=log, stderr=log)
            self.processes.append(process)

    def add_worker(self) -> None:
        self.start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "4GiB", "--local-directory", ".")


@contextmanager
def cluster(folder: Path, workers: int = 2) -> Iterator[tuple[Client, Loopback]]:
    loopback = Loopback(folder)
    try:
        loopback.start("scheduler", "--port", "0")
        for _ in range(workers):
            loopback.add_worker()
        with Client(scheduler_file=str(loopback.file), timeout=120) as client:
            if workers:
                client.wait_for_workers(workers, timeout=120)
            yield client, loopback
    finally:
        for process in loopback.processes:
            process.kill()
            process.wait()


def events(client: Client) -> list[dict[str, Any]]:
    """One for each task that has ended. Workers send them a moment later."""
    time.sleep(0.3)
    return [event for _, event in client.get_events("semspace")]
