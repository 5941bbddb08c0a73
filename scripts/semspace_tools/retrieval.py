"""The quality of `search` on judged collections, beside bm25s. pytrec_eval judges every run again."""

import json
import lzma
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from .harness import ROOT, Bars, build, data_folder, install_search_peers, kept_out, run

COLLECTIONS = ["cranfield", "cisi", "hadoop", "banking77"]
BARS = {"alone": 0.52, "with_student": 0.555, "with_encoder": 0.57}
# The values of `dense_weight` that each search chooses among when a collection is left out.
WEIGHTS = {"alone": [0.1, 0.2, 0.3], "with_student": [0.45, 0.55, 0.65], "with_encoder": [0.45, 0.55, 0.65]}
MEASURES = {
    "ndcg_at_10": "ndcg_cut_10",
    "recall_at_10": "recall_10",
    "recall_at_100": "recall_100",
    "mrr": "recip_rank",
}

Run = dict[str, dict[str, float]]


def folder(collection: str) -> Path:
    return data_folder() / "search" / collection


def release(collection: str, settings: dict[str, object] | None = None) -> Path:
    """The encoder's vectors stay in the cache, so only the first build is slow."""
    settings = {"vars.collection": collection, **(settings or {})}
    out = kept_out("search", collection)
    return Path(build(ROOT / "pipelines" / "search.toml", out, settings=settings).report["folder"])


def records(collection: str, name: str) -> dict[str, str]:
    path = folder(collection) / name
    with lzma.open(path) if name.endswith(".xz") else path.open("rb") as lines:
        return {record["_id"]: record["text"] for record in map(json.loads, lines)}


def judged_by_pytrec_eval(collection: str, hits: Run) -> dict[str, float]:
    import pytrec_eval

    qrels: dict[str, dict[str, int]] = defaultdict(dict)
    for line in (folder(collection) / "qrels" / "test.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        qrels[query][document] = int(grade)
    results = pytrec_eval.RelevanceEvaluator(qrels, set(MEASURES.values())).evaluate(hits)
    return {ours: sum(own[theirs] for own in results.values()) / len(qrels) for ours, theirs in MEASURES.items()}


def run_of_semspace(artifact: Path, collection: str) -> Run:
    queries = folder(collection) / "queries.jsonl"
    hits: Run = defaultdict(dict)
    for line in run(
        "semspace", "similar", artifact, "--queries", queries, "--trec", "--top", "100"
    ).output.splitlines():
        query, _, document, _, score, _ = line.split()
        hits[query][document] = float(score)
    return hits


def run_of_bm25s(collection: str) -> Run:
    import bm25s
    import Stemmer

    def tokens(texts: dict[str, str]) -> Any:
        return bm25s.tokenize(list(texts.values()), stemmer=Stemmer.Stemmer("english"), show_progress=False)

    documents, queries = records(collection, "corpus.jsonl.xz"), records(collection, "queries.jsonl")
    index = bm25s.BM25()
    index.index(tokens(documents), show_progress=False)
    found, scores = index.retrieve(tokens(queries), list(documents), k=100, show_progress=False)
    return {
        query: {str(id): float(score) for id, score in zip(ids, own, strict=True) if id != query}
        for query, ids, own in zip(queries, found, scores, strict=True)
    }


def evaluate(artifact: Path, collection: str) -> Any:
    return run("semspace", "eval", artifact, folder(collection), "--json").report["retrieval"][0]


def show(name: str, figures: list[float]) -> None:
    print(f"      {name:32}", *(f"{figure:.3f}" for figure in [*figures, mean(figures)]), flush=True)


def check(_: Path, bars: Bars) -> None:
    install_search_peers()
    print(f"      nDCG@10 on {', '.join(COLLECTIONS)}, and the mean")
    show("bm25s", [judged_by_pytrec_eval(name, run_of_bm25s(name))["ndcg_at_10"] for name in COLLECTIONS])
    releases, largest_gap = {name: release(name) for name in COLLECTIONS}, 0.0
    for model, bar in BARS.items():
        figures = []
        for name, built in releases.items():
            ours = evaluate(built / f"{model}.ssm", name)
            theirs = judged_by_pytrec_eval(name, run_of_semspace(built / f"{model}.ssm", name))
            largest_gap = max(largest_gap, *(abs(ours[measure] - theirs[measure]) for measure in MEASURES))
            figures.append(ours["ndcg_at_10"])
        show(model, figures)
        bars.at_least(f"retrieval: {model}, mean nDCG@10", mean(figures), bar)
    bars.at_most("retrieval: the largest difference from pytrec_eval", largest_gap, 1e-9)
    leave_one_out()


def leave_one_out() -> None:
    """Prints each collection's figure at the `dense_weight` that is best on the other three."""
    figures: dict[tuple[str, int, str], float] = {}
    choices = range(len(WEIGHTS["alone"]))
    for name in COLLECTIONS:
        for choice in choices:
            built = release(name, {f"model.{model}.dense_weight": own[choice] for model, own in WEIGHTS.items()})
            figures |= {(model, choice, name): evaluate(built / f"{model}.ssm", name)["ndcg_at_10"] for model in BARS}

    def left_out(model: str, name: str) -> float:
        best = max(choices, key=lambda it: sum(figures[model, it, other] for other in COLLECTIONS if other != name))
        return figures[model, best, name]

    for model in BARS:
        show(f"{model}, each left out", [left_out(model, name) for name in COLLECTIONS])
