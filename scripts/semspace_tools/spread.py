"""The general corpus's word space on two Dask workers of one thread each, beside a local build on two threads."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from .harness import ROOT, SPACES, Bars, median, run


def race(work: Path, bars: Bars, repeats: int) -> None:
    """Whole processes of the package's command, from the xz files. The cluster is up before they start."""
    # Here, so that the other workloads do not count Dask's memory as their children's.
    from . import loopback

    subprocess.run(["maturin", "develop", "--quiet", "--release"], cwd=ROOT, check=True)
    build: list[str | Path] = [sys.executable, "-m", "semspace", "build", SPACES, "--only", "words", "--json"]
    local, spread = [], []
    with loopback.cluster(work) as (client, cluster):
        for turn in range(repeats):
            local.append(run(*build, "--out", work / f"local-{turn}", "--threads", "2"))
            spread.append(run(*build, "--out", work / f"spread-{turn}", "--scheduler", cluster.file))
        print_tasks(loopback.events(client), repeats)
    here, there = median(local), median(spread)
    print(f"      local {here.seconds:.1f} s, on Dask {there.seconds:.1f} s")
    print("      locally:", json.dumps({it["name"]: round(it["seconds"], 2) for it in here.report["stages"]}))
    bars.at_most("Dask: time over the local build's", there.seconds / here.seconds, 1.5)
    hashes = {ran.report["artifacts"]["words"]["blake3"] for ran in local + spread}
    bars.at_most("Dask: different artifacts", len(hashes), 1)


def print_tasks(events: list[dict[str, Any]], builds: int) -> None:
    by_name = defaultdict(list)
    for event in events:
        if event["bytes_written"]:
            by_name[event["task"]].append(event)
    print("\nDask: a build's tasks, and the mean of each")
    for name, all_of in by_name.items():
        seconds, written = (sum(event[key] for event in all_of) / len(all_of) for key in ["seconds", "bytes_written"])
        print(f"      {name:22} {len(all_of) / builds:4.0f} {seconds:7.2f} s {written / 1e6:8.1f} MB written")
