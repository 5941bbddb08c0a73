"""The races of LDA samplers, to a log-likelihood."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import limits
from .container import Container
from .harness import run
from .racing import IDS, Bench, Settings, metrics, peer_command

# One article in so many is kept from every sampler, to measure perplexity on.
HELD_OUT = 50
# The default warm-up draws as many tokens as so many sweeps do.
WARM_UP = 19


@dataclass
class Race:
    bench: Bench
    settings: Settings
    ids: Path
    held_out: Path

    @classmethod
    def on(cls, bench: Bench, corpus: str) -> "Race":
        articles, training, held_out = (bench.work / f"{name}.txt" for name in ["articles", "training", "held-out"])
        run("semspace", "tokens", bench.text(corpus), "--document", "block", into=articles)
        with articles.open("rb") as lines, training.open("wb") as kept, held_out.open("wb") as held:
            for number, line in enumerate(lines, 1):
                (kept if number % HELD_OUT else held).write(line)
        settings: Settings = {
            "corpus.simplewiki.files": [str(training)],
            "corpus.simplewiki.document": "line",
            "model.topics.held_out": 0,
        }
        bench.build("topics", settings | {"model.topics.sweeps": 1, "model.topics.warm_up": 0})
        return cls(bench, settings, bench.token_ids(), held_out)

    def perplexity(self) -> float:
        artifact = self.bench.artifact("topics")
        return float(run(*peer_command("judge", artifact, self.held_out)).report["perplexity"])

    def sweeps_to(self, likelihood: float, perplexity: float) -> int:
        """Untimed. Each chain goes on from the one before, and the timed runs repeat the last."""
        for sweeps in range(2, 201, 2):
            built = self.bench.build("topics", self.settings | {"model.topics.sweeps": sweeps}, (*IDS, "checkpoint"))
            if metrics(built, "topics")["log_likelihood"] >= likelihood and self.perplexity() <= perplexity:
                break
        return sweeps

    def against(self, name: str, peer: str, bar: float) -> None:
        """To the peer's likelihood at its sweep 100."""
        bench, ran = self.bench, self.bench.peer(peer.lower(), self.ids, self.held_out)
        target, theirs = ran.report["log_likelihood"], ran.report["perplexity"]
        sweeps = self.sweeps_to(target, 1.01 * theirs)
        ours = bench.timed("topics", self.settings | {"model.topics.sweeps": sweeps}, keep=IDS)
        bench.compare(name, ours, {peer: ran}, bar)
        reached = metrics(ours, "topics")["log_likelihood"]
        bench.bars.at_least(f"{name}: log-likelihood at sweep {sweeps}", reached, target)
        bench.bars.at_most(f"{name}: perplexity (the peer's {theirs:.1f})", self.perplexity(), 1.01 * theirs)
        counts = Container(bench.artifact("topics")).topic_counts()
        topics_of_word = np.average(np.diff(counts.indptr), weights=np.asarray(counts.sum(axis=1)).ravel())
        draws = (WARM_UP + sweeps) * metrics(ours, "topics")["training_tokens"]
        limits.show_share(limits.measured().lda(draws, topics_of_word), ours.seconds)


def lda(bench: Bench) -> None:
    race = Race.on(bench, "simplewiki")
    race.against("LDA", "tomotopy", 15)
    if bench.all_peers:
        race.against("LDA, as MALLET", "MALLET", 5)


def lda_long(bench: Bench) -> None:
    race = Race.on(bench, "enwiki")
    race.against("LDA on enwiki", "MALLET", 10)
    if bench.all_peers:
        race.against("LDA on enwiki, as tomotopy", "tomotopy", 5)


def many_topics(bench: Bench) -> None:
    """The time of sweeps 21 to 40, as that of a chain that goes on for them, less that of one that goes on for none."""
    text: Settings = {"corpus.simplewiki.files": [str(bench.text("simplewiki"))]}
    of_sweep = {}
    for topics in (300, 1000):
        times = []
        for sweeps in (20, 20, 40):
            settings = text | {"model.topics.topics": topics, "model.topics.sweeps": sweeps}
            stages = bench.build("topics", settings, (*IDS, "checkpoint")).report["stages"]
            times.append(next(stage["seconds"] for stage in stages if stage["name"].endswith("/gibbs")))
        of_sweep[topics] = (times[2] - times[1]) / 20
    print(f"\nA sweep\n      {of_sweep[300]:.3f} s with 300 topics, {of_sweep[1000]:.3f} s with 1,000")
    bench.bars.at_most("A sweep of 1,000 topics over one of 300", of_sweep[1000] / of_sweep[300], 1.5)
