import gc
import json
import multiprocessing
import pickle
import threading
import time

import numpy as np
import pytest
from conftest import SAMPLE, command, json_lines
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import semspace
from semspace.sklearn import Embedder

MODELS = ["lsa", "words", "tfidf", "topics"]


@pytest.mark.parametrize("name", [*MODELS, "plain"])
def test_scores_are_those_of_the_command(release, pairs, name):
    path = release.folder / f"{name}.ssm"
    printed = json_lines("score", path, "-", input="".join(f"{a}\t{b}\n" for a, b in pairs))
    scores = semspace.open(path).score(iter(pairs))
    assert scores.std() > 0
    np.testing.assert_array_equal(scores, np.float32([line["score"] for line in printed]), strict=True)


@pytest.mark.parametrize("name", MODELS)
def test_embeddings_are_those_of_the_command(release, lines, name):
    model = semspace.open(release.folder / f"{name}.ssm")
    expected = np.zeros((len(lines), model.dimensions), np.float32)
    for row, line in zip(expected, json_lines("embed", model.path, "-", input="\n".join(lines)), strict=True):
        row[line.get("indices", slice(None))] = line["vector"]
    np.testing.assert_array_equal(model.embed(lines), expected, strict=True)
    np.testing.assert_array_equal(model.embed(lines[3]), expected[3], strict=True)
    np.testing.assert_array_equal(model.embed_sparse(lines).toarray(), expected)
    assert model.embed([]).shape == (0, model.dimensions)


def test_neighbors_topics_and_documents_are_those_of_the_command(release):
    lsa, lda, scorer = (semspace.open(release.folder / f"{name}.ssm") for name in ["lsa", "topics", "plain"])
    printed = json.loads(command("neighbors", lsa.path, "rain", "--json"))["neighbors"]
    assert lsa.neighbors("rain") == [(near["word"], np.float32(near["cosine"])) for near in printed]
    printed = json.loads(command("topics", lda.path, "--top", "3", "--json"))["topics"]
    assert [topic.words for topic in lda.topics(3)] == [topic["words"] for topic in printed]
    for found, flags in [
        (lsa.similar("heavy rain"), ["--text", "heavy rain"]),
        (lsa.similar(id=7, top=3, rerank=scorer), ["--id", "7", "--top", "3", "--rerank", scorer.path]),
    ]:
        printed = json_lines("similar", lsa.path, *flags)[0]["similar"]
        assert found and [(it.id, it.score) for it in found] == [(it["id"], np.float32(it["score"])) for it in printed]
    assert lsa.similar("zzzz") == []


def test_f32_vectors_are_the_mapped_file_and_outlive_their_model(release):
    model = semspace.open(release.folder / "lsa.ssm")
    vectors, rain, row = model.vectors, model.vector("rain"), model.words.index("rain")
    with open("/proc/self/maps") as maps:
        spans = [line.split()[0].split("-") for line in maps if str(model.path) in line]
    assert any(int(start, 16) <= vectors.ctypes.data < int(end, 16) for start, end in spans)
    with pytest.raises(ValueError):
        vectors.flags.writeable = True
    del model
    gc.collect()
    np.testing.assert_array_equal(vectors[row], rain)
    narrow = semspace.open(release.folder / "words.ssm")
    np.testing.assert_array_equal(narrow.vectors[5], narrow.vector(narrow.words[5]))
    assert narrow.vector("zzzz") is None


def test_a_pickle_stays_with_its_release(pipeline, tmp_path):
    semspace.build(pipeline, out=tmp_path)
    path = tmp_path / "current" / "lsa.ssm"
    saved = pickle.dumps((semspace.open(path), Embedder(path).fit()))
    semspace.build(pipeline, out=tmp_path, set={"model.lsa.dim": 4})
    model, embedder = pickle.loads(saved)
    assert (model.dimensions, embedder.transform(["rain"]).shape, semspace.open(path).dimensions) == (20, (1, 20), 4)


def test_a_pipeline_with_memory_follows_current(pipeline, lines, tmp_path):
    labels = ["rain" in line for line in lines]
    for dimensions in [20, 4]:
        semspace.build(pipeline, out=tmp_path, set={"model.lsa.dim": dimensions})
        embedder = Embedder(tmp_path / "current" / "lsa.ssm")
        classifier = make_pipeline(embedder, LogisticRegression(), memory=str(tmp_path / "memory"))
        assert classifier.fit(lines, labels)[-1].n_features_in_ == dimensions


def test_a_forked_child_can_query(release, pairs):
    model = semspace.open(release.folder / "lsa.ssm")
    scores = model.score(pairs)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(model.score, [pairs]).get(60), scores)


def test_other_threads_run_during_a_query(release, lines):
    model, ticks = semspace.open(release.folder / "topics.ssm"), []
    query = threading.Thread(target=model._native.embed, args=[lines * 100])
    query.start()
    while query.is_alive():
        ticks.append(time.sleep(0))
    assert len(ticks) > 100


def test_the_transformer_stands_in_a_pipeline(release, lines):
    labels = ["rain" in line for line in lines]
    for name in ["lsa", "tfidf"]:
        classifier = clone(make_pipeline(Embedder(release.folder / f"{name}.ssm"), LogisticRegression(C=1e4)))
        assert classifier.fit(lines, labels).score(lines, labels) > 1 - np.mean(labels)
    assert "rain" in classifier[:1].get_feature_names_out()


def test_each_kind_of_trouble_has_its_exception(release, tmp_path):
    lsa, scorer = semspace.open(release.folder / "lsa.ssm"), semspace.open(release.folder / "plain.ssm")
    (tmp_path / "cut.ssm").write_bytes(lsa.path.read_bytes()[:999])
    for error, words, call in [
        (semspace.UsageError, "check the path", lambda: semspace.open(tmp_path / "none.ssm")),
        (semspace.DamagedError, "cut short", lambda: semspace.open(tmp_path / "cut.ssm")),
        (semspace.DataError, "did you mean", lambda: lsa.neighbors("rxin")),
        (semspace.DataError, "no document", lambda: lsa.similar(id="x")),
        (semspace.UsageError, "no topics", lsa.topics),
        (semspace.UsageError, "scorer", lambda: scorer.embed([])),
        (TypeError, "item 0: expected a pair", lambda: lsa.score(("ab", "cd"))),
        (TypeError, "item 5000: expected a str", lambda: lsa.embed(["a"] * 5000 + [float("nan")])),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_search_filters_and_explains_as_the_command_does():
    path = str(SAMPLE.parents[3] / "tests/fixtures/format-2-search/release/with_encoder.ssm")
    hits = semspace.open(path).similar("jammed printers", top=2, where="status = open", explain=True)
    flags = ["--text", "jammed printers", "--top", "2", "--where", "status = open", "--explain"]
    printed = json_lines("similar", path, *flags)[0]["similar"]
    assert [(hit.id, hit.passage) for hit in hits] == [(it["id"], it["passage"]) for it in printed]
    assert [word for word, _ in hits[0].matches] == ["jammed", "printers"]
    id, _, fields, _ = pickle.loads(pickle.dumps(hits[0]))
    assert (id, fields["status"]) == ("T6", "open")
    with pytest.raises(semspace.UsageError, match="keeps no field"):
        semspace.open(path).similar("printer", where=["state = open"])


def test_topics_have_their_orders_and_their_prevalence(release):
    path = release.folder / "topics.ssm"
    model = semspace.open(path)
    printed = json.loads(command("topics", path, "--details", "--json"))["topics"]
    for order, key in [("probability", "words"), ("relevance", "relevant"), ("frex", "frex")]:
        assert [topic.words for topic in model.topics(order=order)] == [topic[key] for topic in printed]
    first = model.topics()[0]
    assert len(first) == 5 and first.label is None and first.exclusivity == pytest.approx(printed[0]["exclusivity"])
    assert model.prevalence("id:100") == json.loads(command("topics", path, "--by=id:100", "--json"))["prevalence"]
    with pytest.raises(semspace.UsageError, match="did you mean `tokens`"):
        model.prevalence("id:100", weight="token")
