"""The races for matrices and word vectors."""

from dataclasses import replace
from pathlib import Path

from . import limits
from .harness import Ran, run, word_quality
from .racing import IDS, Bench, Settings, metrics

TFIDF: Settings = {"model.tfidf.kind": "tfidf", "model.tfidf.corpus": "europarl", "model.tfidf.min_documents": 5}
GENERAL_PMI: Settings = {
    "model.pmi.kind": "pmi",
    "model.pmi.corpus": ["simplewiki", "general"],
    "model.pmi.min_count": 10,
}


def squares(ours: Ran, model: str) -> float:
    return float(metrics(ours, model)["sum_of_squared_singular_values"])


def europarl_tokens(bench: Bench) -> Path:
    tokens = bench.work / "tokens.txt"
    run("semspace", "tokens", bench.text("europarl-en"), "--document", "line", into=tokens)
    return tokens


def show_counting_share(bench: Bench, ours: Ran, model: str, tokens: Path, look_ups: int) -> None:
    """The text is read, the artifact is written, and each token takes so many look-ups."""
    with tokens.open("rb") as lines:
        count = sum(line.count(b" ") + 1 for line in lines)
    moved = tokens.stat().st_size + bench.artifact(model).stat().st_size
    limits.show_share(limits.measured().counting(moved, look_ups * count), ours.seconds)
    stages = {stage["name"]: round(stage["seconds"], 2) for stage in ours.report["stages"]}
    print(f"      {metrics(ours, model)}, seconds: {stages}")


def tfidf(bench: Bench) -> None:
    tokens, text = europarl_tokens(bench), bench.text("europarl-en")
    ours = bench.timed("tfidf", TFIDF | {"corpus.europarl.files": [str(tokens)]})
    bench.compare("tf-idf from tokens", ours, {"Polars": bench.peer("polars_tfidf", tokens)}, 6)
    show_counting_share(bench, ours, "tfidf", tokens, look_ups=3)
    ours = bench.timed("tfidf", TFIDF | {"corpus.europarl.files": [str(text)]})
    bench.compare("tf-idf from text", ours, {"scikit-learn": bench.peer("tfidf", text)}, 15)


def cooccurrences(bench: Bench) -> None:
    """semspace goes on to PMI and an artifact, and the peer stops at the counts."""
    tokens = europarl_tokens(bench)
    model: Settings = {"model.pmi.kind": "pmi", "model.pmi.corpus": "europarl"}
    ours = bench.timed("pmi", model | {"corpus.europarl.files": [str(tokens)]})
    bench.compare("Co-occurrences", ours, {"Polars": bench.peer("polars_cooccurrences", tokens)}, 4)
    show_counting_share(bench, ours, "pmi", tokens, look_ups=8)


def svd(bench: Bench) -> None:
    """semspace's time is that of its stage, which also weights the matrix and stores the vectors."""
    text: Settings = {"corpus.europarl.files": [str(bench.text("europarl-en"))]}
    races = [("lsa", "tfidf", TFIDF, "columns", 3.5), ("words", "pmi", GENERAL_PMI, "rows", 2.2)]
    for model, of_matrix, settings, side, bar in races:
        matrix = metrics(bench.build(of_matrix, text | settings), of_matrix)
        theirs = bench.peer("mkl_svd", bench.artifact(of_matrix), side)
        ours = bench.timed(model, text, keep=(*IDS, "cooccurrence"))
        stage = next(stage for stage in ours.report["stages"] if stage["name"].endswith("/svd"))
        bench.compare(f"SVD of {model}", replace(ours, seconds=stage["seconds"]), {"MKL": theirs}, bar)
        # The random starts differ, which moves the sum by about this much.
        least = theirs.report["squares"] * (1 - 2e-4)
        bench.bars.at_least(f"SVD of {model}: squared singular values", squares(ours, model), least)
        passes, over_sample = metrics(ours, model)["passes"], 4 if model == "lsa" else 0
        products = 2 * (passes + over_sample / 12) + (side == "rows")
        floor = limits.measured().svd(matrix["cells"], matrix["columns"], products, passes + over_sample)
        limits.show_share(floor, stage["seconds"])


def lsa(bench: Bench) -> None:
    """The peers are given semspace's tokens, so that all factorize the same matrix."""
    tokens, text = europarl_tokens(bench), bench.text("europarl-en")
    ours, theirs = bench.timed("lsa", {"corpus.europarl.files": [str(text)]}), bench.peer("lsa", tokens)
    slower = bench.second_peer("gensim", "gensim_lsa", tokens, first=theirs)
    bench.compare("LSA", ours, {"scikit-learn": theirs} | slower, 25)
    bench.bars.at_most("LSA: peak memory, MiB", ours.peak_mib, theirs.peak_mib / 20)
    bench.bars.at_least("LSA: squared singular values", squares(ours, "lsa"), theirs.report["squares"])


def wordspace(bench: Bench) -> None:
    bench.build("words", {"model.words.max_passes": 2})
    ours, theirs = bench.timed("words", {}, keep=IDS), bench.peer("wordspace", bench.token_ids())
    bench.compare("Word space", ours, {"SciPy": theirs}, 8)
    bench.bars.at_least("Word space: squared singular values", squares(ours, "words"), theirs.report["squares"])


def word2vec(bench: Bench) -> None:
    """From text to artifact. gensim's vectors are imported, so that one program scores both."""
    text, tokens, vectors = bench.text("simplewiki"), bench.work / "tokens.txt", bench.work / "gensim.bin"
    run("semspace", "tokens", text, "--document", "block", into=tokens)
    gensim = bench.peer("word2vec", tokens, vectors)
    run("semspace", "import", vectors, vectors.with_suffix(".ssm"))
    their_quality = word_quality(vectors.with_suffix(".ssm"))
    settings: Settings = {"corpus.simplewiki.files": [str(text)]}
    ours = bench.timed("word2vec", settings)
    bench.compare(
        "word2vec", ours, {"gensim": gensim} | bench.second_peer("fastText", "fasttext", tokens, first=gensim), 10
    )
    pairs = sum(epoch["examples"] for epoch in metrics(ours, "word2vec")["epochs"])
    limits.show_share(limits.measured().word2vec(pairs, outputs=6, dim=300), ours.seconds)
    for test, figure in word_quality(bench.artifact("word2vec")).items():
        slack = 0 if test in ("MEN", "SimLex") else 0.02
        bench.bars.at_least(f"word2vec: {test} (gensim {their_quality[test]:.3f})", figure, their_quality[test] - slack)
    builds = [ours, bench.build("word2vec", settings, threads=3)]
    hashes = {built.report["artifacts"]["word2vec"]["blake3"] for built in builds}
    bench.bars.at_most("word2vec: different artifacts from 2 and 3 threads", len(hashes), 1)
    at_their_rate = bench.build("word2vec", settings | {"model.word2vec.learning_rate": 0.025})
    print(f"      at gensim's learning rate: {at_their_rate.seconds:.1f} s, {word_quality(bench.artifact('word2vec'))}")
