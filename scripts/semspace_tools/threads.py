"""Each heavy stage on two threads against one, and the share of its time that threads cannot share."""

import statistics
from collections import defaultdict

from .racing import Bench, Settings

# A stage is heavy if it takes so many seconds on one thread.
HEAVY = 1.0


def threads(bench: Bench) -> None:
    europarl, simplewiki = ([str(bench.text(name))] for name in ["europarl-en", "simplewiki"])
    general = [str(bench.text(name)) for name in ["enwiki", "tatoeba", "captions"]]
    wiki: Settings = {"corpus.simplewiki.files": simplewiki}
    builds: dict[str, Settings] = {
        "lsa": {"corpus.europarl.files": europarl},
        "words": wiki | {"corpus.general.files": general},
        "topics": wiki | {"model.topics.warm_up": 16, "model.topics.sweeps": 10},
        "word2vec": wiki | {"model.word2vec.reproducible": False, "model.word2vec.epochs": 1},
    }
    for model, settings in builds.items():
        print(f"\nThreads: {model}")
        runs = defaultdict(list)
        for count in [1, 2] * bench.repeats:
            for stage in bench.build(model, settings, threads=count).report["stages"]:
                runs[stage["name"], count].append(stage)
        for name in [name for name, count in runs if count == 1]:
            one, two = (statistics.median(stage["seconds"] for stage in runs[name, count]) for count in [1, 2])
            serial = statistics.median(1 - stage["parallel_seconds"] / stage["seconds"] for stage in runs[name, 1])
            print(f"      {name:22} {one:6.2f} s, then {two:6.2f} s; serial share {serial:.1%}")
            if one >= HEAVY:
                bench.bars.at_least(f"Threads: {name}, two against one", one / two, 1.8)
