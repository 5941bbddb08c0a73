"""The races of LDA samplers, to a log-likelihood."""

from dataclasses import dataclass
from pathlib import Path

from .harness import Ran, run
from .racing import IDS, Bench, Settings, metrics, peer_command, seconds

TARGET = -8.87
# One article in so many is kept from every sampler, to measure perplexity on.
HELD_OUT = 50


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

    def against(self, name: str, target: float, peers: dict[str, Ran]) -> None:
        bench, theirs = self.bench, min(peers.values(), key=seconds).report["perplexity"]
        sweeps = self.sweeps_to(target, 1.01 * theirs)
        ours = bench.timed("topics", self.settings | {"model.topics.sweeps": sweeps}, keep=IDS)
        bench.compare(name, ours, peers, 5)
        reached = metrics(ours, "topics")["log_likelihood"]
        bench.bars.at_least(f"{name}: log-likelihood at sweep {sweeps}", reached, target)
        bench.bars.at_most(f"{name}: perplexity (the peer's {theirs:.1f})", self.perplexity(), 1.01 * theirs)


def lda(bench: Bench) -> None:
    race = Race.on(bench, "simplewiki")
    given = (race.ids, race.held_out, str(TARGET), "1000")
    tomotopy = bench.peer("tomotopy", *given)
    race.against(
        "LDA", TARGET, {"tomotopy": tomotopy, "MALLET": bench.peer("mallet", *given, within=seconds(tomotopy))}
    )


def lda_long(bench: Bench) -> None:
    """Each peer sets its own target."""
    race = Race.on(bench, "enwiki")
    for name in ["tomotopy", "MALLET"]:
        theirs = bench.peer(name.lower(), race.ids, race.held_out, "0", "100")
        race.against(f"LDA on enwiki, as {name}", theirs.report["log_likelihood"], {name: theirs})
