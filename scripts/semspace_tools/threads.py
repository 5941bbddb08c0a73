"""A whole build on two threads against one, its serial share, its cache, and an estimate for more cores."""

import shutil
import statistics
from pathlib import Path

from . import replay
from .harness import Ran, build, median
from .racing import Bench

PIPELINE = """
corpus.europarl = { files = ["europarl-en.txt"], document = "line" }
model.lsa = { kind = "lsa", corpus = "europarl", min_documents = 5, dim = 250 }
model.words = { kind = "wordspace", corpus = "europarl", min_count = 10, dim = 250 }
"""


def threads(bench: Bench) -> None:
    print("\nThreads: Europarl as one plain file, to `lsa` and `wordspace`")
    text, pipeline, out = bench.text("europarl-en"), bench.work / "threads.toml", bench.work / "out"
    pipeline.write_text(PIPELINE)

    def afresh(count: int, *flags: str) -> Ran:
        shutil.rmtree(out, ignore_errors=True)
        return build(pipeline, out, "--threads", str(count), *flags)

    runs = [(afresh(1), afresh(2)) for _ in range(bench.repeats)]
    cache = sum(file.stat().st_size for file in (out / "cache").rglob("*") if file.is_file())
    one, two = (median(list(same)) for same in zip(*runs, strict=True))
    for stage in one.report["stages"]:
        serial = stage["seconds"] - stage["parallel_seconds"]
        print(f"      {stage['name']:22} {stage['seconds']:6.2f} s on one thread, of which {serial:.2f} s serial")
    print(f"      one thread {one.seconds:.1f} s, two {two.seconds:.1f} s and {two.peak_mib:.0f} MiB")
    serial = statistics.median(1 - ran.report["parallel_seconds"] / ran.seconds for ran, _ in runs)
    bench.bars.at_least("Threads: two against one", one.seconds / two.seconds, 1.85)
    bench.bars.at_most("Threads: the serial share of the whole build", serial, 0.02)
    bench.bars.at_most("Threads: the cache over the text", cache / text.stat().st_size, 2.5)

    # A finer cut is more work, so each estimate is set against the plain build on one thread.
    trace: Path = bench.work / "trace.json"
    for cores in [2, 8, 64, 800]:
        cut = afresh(1, "--trace", str(trace), "--cut-for", str(cores))
        seconds = replay.seconds_on(cores, replay.load(trace))
        ratio = one.seconds / seconds
        print(f"      cut for {cores:3} cores: {cut.seconds:.1f} s on one, an estimated {seconds:.2f} s ({ratio:.1f}x)")
        if cores == 64:
            bench.bars.at_least("Threads: the estimate for 64 cores", ratio, 30)
