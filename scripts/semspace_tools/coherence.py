"""Judges default topics beside MALLET's. It has its own tokens and passages, and reads only each tool's answers."""

import csv
import io
import itertools
import json
import lzma
import math
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from .harness import Bars, build, data_folder, run
from .samplers import mallet_command, mallet_home

SEEDS = [1, 2, 3]
TOP = 10
WORD = re.compile(r"\w+")
JOINED_WORD = re.compile(r"\w+(?:['.&-]\w+)+")


@dataclass(frozen=True)
class Corpus:
    name: str
    texts: list[str]
    topics: int
    labels: list[str] = field(default_factory=list)
    language: str = "en"
    passages: int | None = None

    def units(self) -> list[str]:
        """What coherence is counted in: the documents, or runs of so many of their words."""
        if self.passages is None:
            return self.texts
        size = self.passages
        split = (text.split() for text in self.texts)
        return [" ".join(words[at : at + size]) for words in split for at in range(0, len(words), size)]


@dataclass(frozen=True)
class Found:
    words: list[list[str]]
    top_topics: list[int]
    seconds: float


@dataclass(frozen=True)
class Figures:
    npmi: float
    distinct: float
    nmi: float
    seconds: float

    def __str__(self) -> str:
        return f"NPMI {self.npmi:.3f}, distinct {self.distinct:.3f}, NMI {self.nmi:.3f}, {self.seconds:.1f} s"


def folded(text: str) -> str:
    return text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class Judge:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        units = corpus.units()
        self.size = len(units)
        self.units_with: dict[str, set[int]] = defaultdict(set)
        for number, unit in enumerate(units):
            text = folded(unit)
            for word in WORD.findall(text) + JOINED_WORD.findall(text):
                self.units_with[word].add(number)

    def npmi(self, first: str, second: str) -> float:
        """Words that never meet get -1."""
        own, other = (self.units_with[folded(word)] for word in (first, second))
        both = len(own & other) / self.size
        if both in (0, 1):
            return 1 if both else -1
        return math.log(both * self.size**2 / (len(own) * len(other))) / -math.log(both)

    def figures(self, found: Found) -> Figures:
        pairs = [pair for words in found.words for pair in itertools.combinations(words, 2)]
        words = [word for own in found.words for word in own]
        labels = self.corpus.labels
        nmi = normalized_mutual_info_score(labels, found.top_topics) if labels else math.nan
        return Figures(
            float(np.mean([self.npmi(*it) for it in pairs])), len(set(words)) / len(words), nmi, found.seconds
        )

    def mean(self, tool: Callable[[Corpus, int, Path], Found], work: Path) -> Figures:
        folders = {seed: work / f"{self.corpus.name}-{tool.__name__}-{seed}" for seed in SEEDS}
        for folder in folders.values():
            folder.mkdir()
        each = [astuple(self.figures(tool(self.corpus, seed, folder))) for seed, folder in folders.items()]
        return Figures(*np.mean(each, axis=0))


def semspace(corpus: Corpus, seed: int, work: Path) -> Found:
    (work / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in corpus.texts))
    passages = f", passages = {corpus.passages}" if corpus.passages else ""
    (work / "pipeline.toml").write_text(
        f'seed = {seed}\ncorpus.c = {{ files = "texts.jsonl", language = "{corpus.language}"{passages} }}\n'
        f'model.m = {{ kind = "lda", corpus = "c", topics = {corpus.topics}, documents = true }}\n'
    )
    built = build(work / "pipeline.toml", work / "out")
    model = work / "out" / "current" / "m.ssm"
    words = [topic["words"] for topic in run("semspace", "topics", model, f"--top={TOP}", "--json").report["topics"]]
    rows = run("semspace", "export", model, "-", "--format=csv", "--top=1", "--sum-passages").output
    return Found(words, pd.read_csv(io.StringIO(rows))["top1_topic"].fillna(-1).tolist(), built.seconds)


def mallet(corpus: Corpus, seed: int, work: Path) -> Found:
    """Its defaults, with its stop list for the language, on both cores."""
    text, imported, keys, shares = (str(work / name) for name in ["texts.txt", "texts.in", "keys.txt", "shares.txt"])
    Path(text).write_text("".join(f"- - {' '.join(unit.split())}\n" for unit in corpus.units()))
    stop_list = f"{mallet_home()}/stoplists/{corpus.language}.txt"
    reading = ["--input", text, "--output", imported, "--keep-sequence", "--stoplist-file", stop_list]
    training = ["--input", imported, "--output-topic-keys", keys, "--output-doc-topics", shares]
    training += f"--num-topics {corpus.topics} --random-seed {seed} --num-threads 2".split()
    start = time.perf_counter()
    for command in (
        mallet_command("classify.tui.Csv2Vectors", *reading),
        mallet_command("topics.tui.TopicTrainer", *training),
    ):
        subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    words = [line.split("\t")[2].split()[:TOP] for line in Path(keys).read_text().splitlines()]
    top_topics = pd.read_csv(shares, sep="\t", header=None).iloc[:, 2:].to_numpy().argmax(axis=1).tolist()
    return Found(words, top_topics, seconds)


def corpora() -> list[Corpus]:
    data = data_folder()
    bbc, sotu = (pd.read_json(data / "topics" / f"{name}.jsonl.xz", lines=True) for name in ["bbc", "sotu"])
    with lzma.open(data / "languages" / "news-de.csv.xz", "rt", encoding="utf-8", newline="") as lines:
        labels, texts = zip(*csv.reader(lines, delimiter=";", quotechar="'"), strict=True)
    return [
        Corpus("bbc", bbc["text"].tolist(), 20, bbc["label"].tolist()),
        Corpus("sotu", sotu["text"].tolist(), 30, passages=200),
        Corpus("news-de", list(texts), 20, list(labels), language="de"),
    ]


def check(work: Path, bars: Bars) -> None:
    for corpus in corpora():
        judge = Judge(corpus)
        ours, theirs = (judge.mean(tool, work) for tool in (semspace, mallet))
        print(f"{corpus.name}\n      semspace: {ours}\n      MALLET:   {theirs}")
        if floor := {"bbc": 0.26, "sotu": 0.145}.get(corpus.name):
            bars.at_least(f"{corpus.name}: NPMI", ours.npmi, floor)
        if corpus.name == "bbc":
            bars.at_least("bbc: NMI with the sections", ours.nmi, 0.56)
        bars.at_least(f"{corpus.name}: distinct top words, against MALLET's", ours.distinct, theirs.distinct)
