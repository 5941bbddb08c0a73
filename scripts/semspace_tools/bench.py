"""Runs semspace beside its peers on the same input, and prints times, memory, quality and ratios."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import limits, search, spread
from .encoders import encoders
from .harness import Bars, run
from .million import million
from .racing import Bench
from .reading import annotator, scoring, wacky, wikipedia
from .samplers import mallet_home
from .spaces import cooccurrences, lsa, svd, tfidf, word2vec, wordspace
from .threads import threads
from .topics import lda, lda_long, many_topics


def similar(bench: Bench) -> None:
    print("\nSearch")
    search.speed(bench.work, bench.bars)


def dask(bench: Bench) -> None:
    spread.race(bench)


RACES = [tfidf, cooccurrences, svd, lsa, wordspace, lda, lda_long, many_topics, word2vec, threads]
WORKLOADS: dict[str, Callable[[Bench], None]] = {
    workload.__name__: workload
    for workload in [*RACES, wikipedia, wacky, annotator, scoring, similar, million, encoders, dask]
}


def processor() -> str:
    fields = dict(line.split(":", 1) for line in run("lscpu").output.splitlines() if ":" in line)
    return ", ".join(f"{key}: {fields[key].strip()}" for key in ["Model name", "CPU family", "Model"] if key in fields)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; the default is all")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--patience", type=float, default=60, help="a peer that takes more seconds runs only once")
    parser.add_argument("--all-peers", action="store_true", help="also run those that are known to be slower")
    parser.add_argument("--baseline", type=Path, help="the program of version 0.1.0, for `scoring` to race")
    arguments, bars = parser.parse_args(), Bars()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    names = arguments.workloads or list(WORKLOADS)
    if "word2vec" in names and arguments.all_peers and not shutil.which("fasttext"):
        parser.error("fastText is missing: apt-get install fasttext")
    if {"lda", "lda_long"} & set(names):
        mallet_home()
    # Two cores for everybody, on whatever kernels their BLAS finds best.
    os.environ.update(OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2", POLARS_MAX_THREADS="2")
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    print(f"{processor()}\n{limits.measured()}")
    for name in names:
        with tempfile.TemporaryDirectory() as work:
            options = (arguments.repeats, arguments.patience, arguments.all_peers, arguments.baseline)
            WORKLOADS[name](Bench(Path(work), bars, *options))
    bars.exit()


if __name__ == "__main__":
    main()
