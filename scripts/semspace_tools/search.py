"""How often each kind of model finds an article by its other half, and how fast a large index answers."""

import json
import lzma
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median

import numpy as np

from . import harness
from .container import Container
from .harness import Bars, build, data_folder, run

KINDS = {"search": "", "tfidf": 'tf = "log"', "lsa": 'tf = "log"', "wordspace": ""}
ARTICLES, LEAST_WORDS, DOCUMENTS = 1000, 200, 500_000


def lines(name: str) -> Iterator[str]:
    with lzma.open(data_folder() / "corpora" / f"{name}.txt.xz", "rt", encoding="utf-8", newline="\n") as text:
        yield from text


def index(work: Path, texts: list[str], kinds: list[str]) -> Path:
    """The release of these kinds of models, in which a text's id is its place from 1."""
    (work / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    models = (f'[model.{kind}]\nkind = "{kind}"\n{KINDS[kind]}\ncorpus = "texts"\ndocuments = true\n' for kind in kinds)
    (work / "search.toml").write_text('corpus.texts.files = "texts.jsonl"\n' + "".join(models))
    return Path(build(work / "search.toml", work / "out").report["folder"])


def halves(work: Path, bars: Bars) -> None:
    """The chosen articles are indexed by their first halves alone, among all the others whole."""
    articles = "".join(lines("simplewiki")).strip().split("\n\n")
    long = [place for place, article in enumerate(articles) if len(article.split()) >= LEAST_WORDS]
    chosen, queries = Random(1).sample(long, ARTICLES), []
    for place in chosen:
        words = articles[place].split()
        articles[place] = " ".join(words[: len(words) // 2])
        queries.append(json.dumps({"text": " ".join(words[len(words) // 2 :])}) + "\n")
    release, shares = index(work, articles, list(KINDS)), {}
    for kind in KINDS:
        command = ["semspace", "similar", str(release / f"{kind}.ssm"), "--json"]
        answers = subprocess.run(command, input="".join(queries).encode(), capture_output=True, check=True).stdout
        found = [[int(hit["id"]) - 1 for hit in json.loads(line)["similar"]] for line in answers.splitlines()]
        shares[kind] = sum(place in ids for place, ids in zip(chosen, found, strict=True)) / ARTICLES
        print(f"      {kind}: {shares[kind]:.3f} of the first halves are in the top ten of {len(articles)}")
    bars.at_least("search: the share of the recommended kind", shares["search"], max(shares.values()))


def speed(work: Path, bars: Bars) -> None:
    """Lines of Europarl in 250 dimensions. The queries are later lines."""
    texts = (line.strip() for line in lines("europarl-en") if len(line.split()) >= 5)
    documents, queries = ([next(texts) for _ in range(count)] for count in (DOCUMENTS, 21))
    artifact = index(work, documents, ["lsa"]) / "lsa.ssm"
    runs = [run("semspace", "similar", artifact, "--text", query, "--json") for query in queries]
    bars.at_most("search: a whole process for one query, ms", 1000 * harness.median(runs).seconds, 50)

    with subprocess.Popen(["semspace", "similar", artifact], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        seconds = []
        for query in queries:
            start = time.perf_counter()
            process.stdin.write(query.encode() + b"\n")
            process.stdin.flush()
            process.stdout.readline()
            seconds.append(time.perf_counter() - start)
    bars.at_most("search: a query to a co-process, ms", 1000 * median(seconds), 50)
    wrong = sum(not is_exact(work, artifact, query, ran.report) for query, ran in zip(queries, runs, strict=True))
    bars.at_most("search: queries that differ from NumPy's brute force", wrong, 0)


def is_exact(work: Path, artifact: Path, query: str, answer: dict[str, list[dict[str, float]]]) -> bool:
    (work / "query.txt").write_text(query + "\n")
    vector = np.array(run("semspace", "embed", artifact, work / "query.txt", "--json").report["vector"], "f4")
    vectors = Container(artifact)["index_vectors"].reshape(DOCUMENTS, -1)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * np.linalg.norm(vector)
    cosines = vectors @ vector / np.maximum(lengths, 1e-30)
    rows, scores = [int(hit["id"]) - 1 for hit in answer["similar"]], [hit["score"] for hit in answer["similar"]]
    return bool(np.allclose([cosines[rows], np.sort(cosines)[:-11:-1]], scores, rtol=0, atol=1e-5))
