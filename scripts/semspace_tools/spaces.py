"""The races for matrices and word vectors."""

from .harness import Ran, run, word_quality
from .racing import IDS, Bench, Settings, metrics, seconds


def squares(ours: Ran, model: str) -> float:
    return float(metrics(ours, model)["sum_of_squared_singular_values"])


def tfidf(bench: Bench) -> None:
    text = bench.text("europarl-en")
    model: Settings = {"model.tfidf.kind": "tfidf", "model.tfidf.corpus": "europarl", "model.tfidf.min_documents": 5}
    ours = bench.timed("tfidf", model | {"corpus.europarl.files": [str(text)]})
    bench.compare("tf-idf", ours, {"scikit-learn": bench.peer("tfidf", text)}, 15)
    stages = {stage["name"]: round(stage["seconds"], 2) for stage in ours.report["stages"]}
    print(f"      {metrics(ours, 'tfidf')}, seconds: {stages}")


def lsa(bench: Bench) -> None:
    """The peers are given semspace's tokens, so that all factorize the same matrix."""
    text, tokens = bench.text("europarl-en"), bench.work / "tokens.txt"
    run("semspace", "tokens", text, "--document", "line", into=tokens)
    ours, theirs = bench.timed("lsa", {"corpus.europarl.files": [str(text)]}), bench.peer("lsa", tokens)
    gensim = bench.peer("gensim_lsa", tokens, within=seconds(theirs))
    bench.compare("LSA", ours, {"scikit-learn": theirs, "gensim": gensim}, 15)
    bench.bars.at_most("LSA: peak memory, MiB", ours.peak_mib, theirs.peak_mib / 8)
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
    peers = {"gensim": bench.peer("word2vec", tokens, vectors)}
    run("semspace", "import", vectors, vectors.with_suffix(".ssm"))
    their_quality = word_quality(vectors.with_suffix(".ssm"))
    peers["fastText"] = bench.peer("fasttext", tokens, within=seconds(peers["gensim"]))
    for name, reproducible, bar in [("word2vec", False, 6), ("Reproducible word2vec", True, 3)]:
        settings: Settings = {"corpus.simplewiki.files": [str(text)], "model.word2vec.reproducible": reproducible}
        ours = bench.timed("word2vec", settings)
        bench.compare(name, ours, peers, bar)
        for test, figure in word_quality(bench.artifact("word2vec")).items():
            theirs = their_quality[test]
            bench.bars.at_least(f"{name}: {test} (gensim {theirs:.3f})", figure, theirs - 0.02)
