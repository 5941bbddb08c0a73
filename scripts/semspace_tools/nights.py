"""Models with `follow = true` over thirty nights, beside a fresh build of the last night's text."""

import json
import lzma
import shutil
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from .container import Container
from .harness import Bars, Ran, build, data_folder, run, word_quality
from .search import lines

NIGHTS = 30
# One article in so many is kept from every build, and is what the models embed and predict.
KEPT_OUT = 100
SPACES = {"lsa": "lsa", "words": "wordspace", "topics": "lda"}
COSINES = {"lsa": 0.98, "words": 0.98, "topics": 0.90}
SEARCHES = {"lsa": "lsa", "search": "search"}


def write_pipeline(work: Path, corpus: str, kinds: dict[str, str], keys: str = "") -> Path:
    table = '[model.{}]\nkind = "{}"\ncorpus = "text"\nfollow = true\n' + keys
    models = "".join(table.format(name, kind) for name, kind in kinds.items())
    (work / "texts").mkdir(parents=True)
    (work / "pipeline.toml").write_text(f'[corpus.text]\nfiles = "texts"\n{corpus}{models}')
    return work / "pipeline.toml"


def build_afresh(pipeline: Path, kinds: dict[str, str]) -> Ran:
    return build(pipeline, pipeline.with_name("fresh"), settings={f"model.{name}.follow": False for name in kinds})


def embed(release: Path, model: str, texts: Path) -> NDArray[np.float64]:
    rows = run("semspace", "embed", release / f"{model}.ssm", texts, "--json").output.splitlines()
    return np.asarray(normalize([json.loads(row)["vector"] for row in rows]))


def mean_cosine(releases: list[Path], model: str, texts: Path) -> float:
    before, now = (embed(release, model, texts) for release in releases)
    return float((before * now).sum(axis=1)[before.any(axis=1)].mean())


def one_night(work: Path, articles: list[str], kinds: dict[str, str]) -> list[Ran]:
    """The last hundredth of the articles comes in a new file. Returns the builds before, with `follow`, and afresh."""
    pipeline = write_pipeline(work, 'document = "block"\n', kinds)
    first = round(len(articles) / 1.01)
    (work / "texts" / "0.txt").write_text("\n\n".join(articles[:first]))
    before = build(pipeline, work / "out")
    (work / "texts" / "1.txt").write_text("\n\n".join(articles[first:]))
    return [before, build(pipeline, work / "out"), build_afresh(pipeline, kinds)]


def single_nights(work: Path, articles: list[str], unseen: Path, bars: Bars) -> None:
    before, night, fresh = one_night(work / "all", articles, SPACES)
    title = f"one night, {night.seconds:.1f} s, over a fresh build, {fresh.seconds:.1f} s"
    bars.at_most(title, night.seconds / fresh.seconds, 0.25)
    for model, bar in COSINES.items():
        followed, anew = (mean_cosine([folder(before), folder(it)], model, unseen) for it in (night, fresh))
        bars.at_least(f"{model}: a text's cosine with itself (afresh {anew:.2f})", followed, bar)
    for kind in ["lsa", "wordspace", "word2vec"]:
        before, night, fresh = one_night(work / kind, articles, {kind: kind})
        followed, anew = (mean_cosine([folder(before), folder(it)], kind, unseen) for it in (night, fresh))
        print(f"      {kind} alone: {night.seconds:.1f} s, {followed:.3f}; afresh {fresh.seconds:.1f} s, {anew:.2f}")


def folder(built: Ran) -> Path:
    return Path(built.report["folder"])


def thirty_nights(pipeline: Path, records: list[str], separator: str, suffix: str) -> tuple[Path, Ran]:
    """Each night adds 1%, and the last drops the oldest tenth instead. Returns the first release and the last build."""
    work = pipeline.parent
    ends = [round(len(records) / 1.01**nights_left) for nights_left in reversed(range(NIGHTS))]
    starts = [0, len(records) // 10, *ends]

    def add(part: int) -> None:
        (work / "texts" / f"{part:02}.{suffix}").write_text(separator.join(records[starts[part] : starts[part + 1]]))

    add(0)
    add(1)
    first = shutil.copytree(folder(build(pipeline, work / "out")), work / "first")
    new_subjects = 0
    for night in range(1, NIGHTS + 1):
        if night < NIGHTS:
            add(night + 1)
        else:
            (work / "texts" / f"00.{suffix}").unlink()
        built = build(pipeline, work / "out")
        new_subjects += sum("made room" in it for own in built.report["artifacts"].values() for it in own["warnings"])
        run("semspace", "gc", work / "out", "--keep", "1", "--grace", "0s")
        states = (f"{name} {describe(artifact)}" for name, artifact in built.report["artifacts"].items())
        if night % 10 == 0 or not all(it["metrics"]["continued"] for it in built.report["artifacts"].values()):
            print(f"      night {night}: {built.seconds:.1f} s,", ", ".join(states), flush=True)
    print(f"      topics that made room for new subjects: {new_subjects}")
    return first, built


def describe(artifact: dict[str, Any]) -> str:
    return f"{artifact['parent']['continuity']:.3f}" + ("" if artifact["metrics"]["continued"] else " (afresh)")


def perplexity(artifact: Path, documents: list[list[str]]) -> float:
    """By document completion, as in docs/methods.md."""
    model = Container(artifact)
    ids = {word: index for index, word in enumerate(model.words())}
    alpha, phi = model["alpha"], model.topic_counts().toarray() + model.meta["model"]["beta"]
    phi /= phi.sum(axis=0)
    total, predicted = 0.0, 0
    for document in ([ids[word] for word in words if word in ids] for words in documents):
        seen, theta = phi[document[::2]], np.full(len(alpha), 1 / len(alpha))
        for _ in range(100):
            theta = (alpha + theta * ((1 / (seen @ theta)) @ seen)) / (alpha.sum() + len(seen))
        total, predicted = total + np.log(phi[document[1::2]] @ theta).sum(), predicted + len(document) // 2
    return float(np.exp(-total / predicted))


def check_classifier(releases: list[Path], model: str, bars: Bars) -> None:
    """It learns the sections of half of the BBC articles from the first release, and is tested on the other half."""
    texts = data_folder() / "topics" / "bbc.jsonl.xz"
    with lzma.open(texts) as records:
        labels = np.array([json.loads(record)["label"] for record in records])
    vectors = [embed(release, model, texts) for release in releases]
    classifier = LogisticRegression(C=100, max_iter=2000).fit(vectors[0][::2], labels[::2])
    first, last, anew = (100 * classifier.score(own[1::2], labels[1::2]) for own in vectors)
    bars.at_most(f"{model}: points lost of {first:.1f} (afresh {first - anew:.1f})", first - last, 2)


def spaces(work: Path, articles: list[str], unseen: Path, bars: Bars) -> None:
    pipeline = write_pipeline(work, 'document = "block"\n', SPACES)
    first, last = thirty_nights(pipeline, articles, "\n\n", "txt")
    both = [last, build_afresh(pipeline, SPACES)]
    for model in ["lsa", "words"]:
        figures = [word_quality(folder(built) / f"{model}.ssm") for built in both]
        for own, built in zip(figures, both, strict=True):
            sets = data_folder() / "sts" / "2012-test"
            own["STS 2012"] = run("semspace", "eval", folder(built) / f"{model}.ssm", sets, "--json").report["mean"]
        for test in ["WordSim-353", "SimLex", "MEN", "STS 2012"]:
            followed, fresh = (own[test] for own in figures)
            bars.at_most(f"{model}: {test} {followed:.3f}, afresh {fresh:.3f}", abs(followed - fresh), 0.01)

    tokens = [line.split() for line in run("semspace", "tokens", unseen).output.splitlines()]
    followed, fresh = (perplexity(folder(built) / "topics.ssm", tokens) for built in both)
    bars.at_most(f"topics: perplexity {followed:.0f}, afresh {fresh:.0f}", abs(followed / fresh - 1), 0.02)
    followed, fresh = (built.report["artifacts"]["topics"]["metrics"]["coherence"] for built in both)
    print(f"      topics: coherence {followed:.3f}, afresh {fresh:.3f}")
    for model in SPACES:
        cosine = mean_cosine([first, folder(last)], model, unseen)
        print(f"      {model}: a text's cosine with its first self is {cosine:.3f}")
        check_classifier([first, *map(folder, both)], model, bars)


def searches(work: Path, bars: Bars) -> None:
    figures: dict[str, list[list[float]]] = {model: [] for model in SEARCHES}
    for name in ["cranfield", "cisi", "hadoop"]:
        collection = data_folder() / "search" / name
        with lzma.open(collection / "corpus.jsonl.xz", "rt") as text:
            records = list(text)
        pipeline = write_pipeline(work / name, 'id = "_id"\ntext = "text"\n', SEARCHES, "documents = true\n")
        both = [thirty_nights(pipeline, records, "", "jsonl")[1], build_afresh(pipeline, SEARCHES)]
        for model, own in figures.items():
            reports = (run("semspace", "eval", folder(built) / f"{model}.ssm", collection, "--json") for built in both)
            own.append([ran.report["retrieval"][0]["ndcg_at_10"] for ran in reports])
    for model, own in figures.items():
        followed, fresh = (mean(pair[side] for pair in own) for side in (0, 1))
        largest = max(abs(pair[0] - pair[1]) for pair in own)
        bars.at_most(f"{model}: nDCG@10 {followed:.3f}, afresh {fresh:.3f}: the largest gap", largest, 0.01)


def check(work: Path, bars: Bars) -> None:
    articles = "".join(lines("simplewiki")).strip().split("\n\n")
    unseen = work / "unseen.jsonl"
    unseen.write_text("".join(json.dumps({"text": article}) + "\n" for article in articles[::KEPT_OUT]))
    del articles[::KEPT_OUT]
    single_nights(work, articles, unseen, bars)
    spaces(work / "thirty", articles, unseen, bars)
    searches(work, bars)
