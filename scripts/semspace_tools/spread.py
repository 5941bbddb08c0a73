"""Builds from one plain file on two Dask workers of one thread each, beside a local build on two threads."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from . import loopback
from .harness import ROOT, SPACES, median, run
from .racing import Bench


def race(bench: Bench) -> None:
    """Whole processes of the package's command. The cluster is up before they start."""
    subprocess.run(["maturin", "develop", "--quiet", "--release"], cwd=ROOT, check=True)
    europarl, simplewiki = bench.text("europarl-en"), bench.text("simplewiki")
    workloads = {
        "words": (1.15, ["model.words.corpus=europarl", f"corpus.europarl.files={europarl}"]),
        "topics": (1.3, ["model.topics.sweeps=30", f"corpus.simplewiki.files={simplewiki}"]),
    }
    with loopback.cluster(bench.work) as (client, cluster):
        for model, (bar, settings) in workloads.items():
            build: list[str | Path] = [sys.executable, "-m", "semspace", "build", SPACES, "--only", model, "--json"]
            build += [part for setting in settings for part in ("--set", setting)]
            local, spread, before = [], [], len(loopback.events(client))
            for turn in range(bench.repeats):
                out = bench.work / f"{model}-{turn}"
                local.append(run(*build, "--out", out / "local", "--threads", "2"))
                spread.append(run(*build, "--out", out / "spread", "--scheduler", cluster.file))
            print_tasks(loopback.events(client)[before:], bench.repeats)
            here, there = median(local), median(spread)
            print(f"      local {here.seconds:.1f} s, on Dask {there.seconds:.1f} s")
            bench.bars.at_most(f"Dask: {model}, time over the local build's", there.seconds / here.seconds, bar)
            hashes = {ran.report["artifacts"][model]["blake3"] for ran in local + spread}
            bench.bars.at_most(f"Dask: {model}, different artifacts", len(hashes), 1)


def print_tasks(events: list[dict[str, Any]], builds: int) -> None:
    by_name = defaultdict(list)
    for event in events:
        by_name[event["task"]].append(event["seconds"])
    print("\nDask: a build's tasks, and their seconds together")
    for name, seconds in by_name.items():
        print(f"      {name:30} {len(seconds) / builds:4.0f} {sum(seconds) / builds:7.2f} s")
