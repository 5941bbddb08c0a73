"""A search of a million lines of Europarl, beside bm25s for its terms and faiss for its vectors."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from .container import Container
from .harness import build, install_search_peers, run
from .racing import Bench
from .search import lines

DOCUMENTS, QUERIES, CHECKED = 1_000_000, 200, 50


def milliseconds(answer: Callable[[Any], object], queries: Any) -> float:
    """The mean for one query at a time, once they have all been asked to warm it up."""
    for _ in range(2):
        start = time.perf_counter()
        for query in queries:
            answer(query)
    return 1000 * (time.perf_counter() - start) / len(queries)


def of_semspace(artifact: Path, queries: list[str]) -> float:
    command = ["semspace", "similar", str(artifact), "--lines", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:

        def answer(query: str) -> str:
            assert process.stdin and process.stdout
            process.stdin.write(query + "\n")
            return str(process.stdout.readline())

        return milliseconds(answer, queries)


def of_bm25s(documents: list[str], queries: list[str]) -> tuple[float, float]:
    """The seconds to index, and the milliseconds of a query on the faster of its two backends."""
    import bm25s
    import Stemmer

    stemmer = Stemmer.Stemmer("english")
    start = time.perf_counter()
    index = bm25s.BM25()
    index.index(bm25s.tokenize(documents, stemmer=stemmer, show_progress=False), show_progress=False)
    seconds = time.perf_counter() - start

    def answer(query: str) -> Any:
        tokens = bm25s.tokenize(query, stemmer=stemmer, show_progress=False)
        return index.retrieve(tokens, k=10, show_progress=False)

    plain = milliseconds(answer, queries)
    index.backend = "numba"
    return seconds, min(plain, milliseconds(answer, queries))


def of_faiss(vectors: Any, queries: Any) -> tuple[float, float]:
    """The same for an exact index, which is given the vectors ready-made."""
    import faiss

    start = time.perf_counter()
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    seconds = time.perf_counter() - start
    return seconds, milliseconds(lambda query: index.search(query[None], 10), queries)


def million(bench: Bench) -> None:
    install_search_peers()
    work = bench.work
    texts = (line.strip() for line in lines("europarl-en") if len(line.split()) >= 5)
    with (work / "texts.jsonl").open("w") as file:
        file.writelines(json.dumps({"text": next(texts)}) + "\n" for _ in range(DOCUMENTS))
    queries = [next(texts) for _ in range(QUERIES)]
    (work / "search.toml").write_text('corpus.c.files = "texts.jsonl"\nmodel.s = { kind = "search", corpus = "c" }')
    built = build(work / "search.toml", work / "out")
    artifact = Path(built.report["folder"]) / "s.ssm"
    ours = of_semspace(artifact, queries)
    groups = run("semspace", "similar", artifact, "--all", "--groups", "--min", "0.9", into=work / "groups.txt")

    stored = Container(artifact)
    vectors = stored["index_vectors"].reshape(DOCUMENTS, -1)
    dim, cells = vectors.shape[1], stored["index_terms/cells"]
    terms = csr_matrix((cells["value"], cells["index"], stored["index_terms/row_offsets"].astype("i8")))
    terms = terms * np.sqrt(1 - stored.meta["model"]["dense_weight"])
    (work / "queries.jsonl").write_text(
        "".join(json.dumps({"id": f"q{n}", "text": it}) + "\n" for n, it in enumerate(queries))
    )
    embedded = run("semspace", "embed", artifact, work / "queries.jsonl", "--json").output.splitlines()
    answers = run("semspace", "similar", artifact, "--queries", work / "queries.jsonl", "--json").output.splitlines()

    def share_of_exact(embedding: Any, answer: Any) -> float:
        query = np.zeros(dim + terms.shape[1], "f4")
        query[embedding["indices"]] = embedding["vector"]
        scores = vectors @ query[:dim] + terms @ query[dim:]
        rows = [int(hit["id"]) - 1 for hit in answer["similar"]]
        return float(np.sum(scores[rows] >= np.sort(scores)[-10] - 1e-6)) / 10

    kept = mean(map(share_of_exact, map(json.loads, embedded[:CHECKED]), map(json.loads, answers)))
    with (work / "texts.jsonl").open() as file:
        lexical = of_bm25s([json.loads(line)["text"] for line in file], queries)
    dense = of_faiss(vectors, np.array([json.loads(line)["vector"][:dim] for line in embedded], "f4"))

    print(f"\nA million documents: {artifact.stat().st_size >> 20} MiB, built in {built.peak_mib:.0f} MiB")
    for name, (seconds, of_query) in {"semspace": (built.seconds, ours), "bm25s": lexical, "faiss": dense}.items():
        print(f"      {name:9} {seconds:6.1f} s to index, {of_query:5.1f} ms a query")
    print(f"      all groups of duplicates from a score of 0.9 take {groups.seconds:.0f} s")
    bench.bars.at_most("million: a query, over bm25s and faiss together", ours / (lexical[1] + dense[1]), 1)
    bench.bars.at_least("million: the share of SciPy's exact top ten", kept, 0.98)
