import glob
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import command

import semspace
import semspace.dask
from semspace_tools import loopback
from semspace_tools.container import Container

PIPELINE = """
corpus.text = { files = ["texts"], deduplicate = true }
corpus.tagged = { files = ["texts"], annotator = "tagger", token = "lemma::pos" }
model.tagger = { kind = "annotator", treebank = "treebank.conllu" }
model.lsa = { kind = "lsa", corpus = "text", dim = 80, documents = true }
model.words = { kind = "wordspace", corpus = "text", dim = 20 }
model.lemmas = { kind = "pmi", corpus = "tagged" }
model.topics = { kind = "lda", corpus = "text", topics = 5, sweeps = 10 }
model.vectors = { kind = "word2vec", corpus = "text", dim = 16, epochs = 1 }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, lines):
    folder, draw = tmp_path_factory.mktemp("spread"), random.Random(1)
    (folder / "texts").mkdir()
    for part in range(3):
        text = (" ".join(draw.sample(lines, 2)) for _ in range(2500))
        (folder / "texts" / f"{part}.txt").write_text("\n".join(text))
    with (folder / "treebank.conllu").open("w") as treebank:
        for line in lines[:60]:
            for at, word in enumerate(line.split()):
                tag, relation = "NOUN" if len(word) > 4 else "DET", "dep" if at else "root"
                print(at + 1, word, word.lower(), tag, tag, "_", at, relation, "_", "_", sep="\t", file=treebank)
            print(file=treebank)
    (folder / "pipeline.toml").write_text(PIPELINE)
    return folder


def artifacts(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ssm")}


@pytest.fixture(scope="module")
def local(project):
    built = artifacts(semspace.build(project / "pipeline.toml", out=project / "local").folder)
    assert len(built) == 6
    return built


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with loopback.cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture
def client(cluster):
    yield cluster[0]
    cluster[0].run(wrap, None)


def wrap(wrapper):
    """On a worker, has `wrapper` run each task."""
    plain = vars(semspace._native).setdefault("plain_work", semspace._native.work)
    semspace._native.work = (lambda *arguments: wrapper(plain, *arguments)) if wrapper else plain


@pytest.fixture(scope="module", autouse=True)
def workers_get_this_file_by_value():
    import cloudpickle

    cloudpickle.register_pickle_by_value(__import__(__name__))


def test_two_workers_give_the_local_bytes(client, project, local, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    plugins = client.run(lambda dask_worker: set(dask_worker.plugins))
    built = semspace.dask.build(client, "pipeline.toml", out=os.path.relpath(tmp_path))
    assert client.run(lambda dask_worker: set(dask_worker.plugins)) == plugins
    assert built.status == "published" and artifacts(built.folder) == local
    assert all(stage["seconds"] > 0 and not stage["cached"] for stage in built.manifest["stages"])
    events = loopback.events(client)
    assert len({event["worker"] for event in events}) == 2
    for task in ["text/tokenize/read", "lsa/vocabulary/count", "words/cooccurrence/rows", "lsa/svd/multiply"]:
        assert sum(event["task"] == task for event in events) > 1, task
    assert semspace.build("pipeline.toml", out=tmp_path).status == "unchanged"


def test_so_they_do_when_the_models_follow_their_release(client, project, tmp_path):
    shutil.copytree(project / "texts", tmp_path / "texts")
    last = (tmp_path / "texts" / "2.txt").read_text()
    models = [line for line in PIPELINE.splitlines() if '"text"' in line]
    pipeline = tmp_path / "pipeline.toml"
    pipeline.write_text("corpus.text.files = 'texts'\n" + "\n".join(models).replace(" }", ", follow = true }"))
    for night in [last[: len(last) // 2], last]:
        (tmp_path / "texts" / "2.txt").write_text(night)
        here = semspace.build(pipeline, out=tmp_path / "here").folder
        there = semspace.dask.build(client, pipeline, out=tmp_path / "there").folder
        assert artifacts(here) == artifacts(there)
    assert all(Container(there / f"{name}.ssm").meta["metrics"]["continued"] for name in ["lsa", "words", "topics"])


def test_so_they_do_when_each_task_runs_twice_at_once(client, project, local, tmp_path):
    def twice(plain, *arguments):
        outcomes = []
        other = threading.Thread(target=lambda: outcomes.append(plain(*arguments)))
        other.start()
        outcomes.append(plain(*arguments))
        other.join()
        assert all("Ok" in json.loads(outcome) for outcome in outcomes), outcomes
        return plain(*arguments)

    client.run(wrap, twice)
    assert artifacts(semspace.dask.build(client, project / "pipeline.toml", out=tmp_path).folder) == local


@pytest.mark.parametrize("victim, sign", [("tagged/tokenize/read", ".tmp*"), ("lsa/svd/multiply", "*/.tmp*")])
def test_so_they_do_when_a_worker_is_killed_in_mid_task(cluster, client, project, local, tmp_path, victim, sign):
    def die(plain, task, *arguments):
        try:
            if json.loads(task)["name"] != victim:
                raise FileExistsError
            (tmp_path / "killed").mkdir()
        except FileExistsError:
            return plain(task, *arguments)
        running = threading.Thread(target=plain, args=[task, *arguments])
        running.start()
        while running.is_alive() and not glob.glob(f"{tmp_path}/cache/.scratch/{sign}", include_hidden=True):
            pass
        os.kill(os.getpid(), signal.SIGKILL)

    before = set(client.run(wrap, die))
    try:
        built = semspace.dask.build(client, project / "pipeline.toml", out=tmp_path)
        assert len(before & set(client.nthreads())) == 1
    finally:
        cluster[1].add_worker()
        client.wait_for_workers(2, timeout=120)
    assert artifacts(built.folder) == local


def test_a_build_waits_for_a_first_worker_and_for_one_to_replace_it(project, local, tmp_path):
    with loopback.cluster(tmp_path, workers=0) as (client, cluster), ThreadPoolExecutor() as pool:
        built = pool.submit(semspace.dask.build, client, project / "pipeline.toml", out=tmp_path / "out", only="words")
        cluster.add_worker()
        while not list(tmp_path.glob("out/cache/cooccurrence-*.ssc")) and not built.done():
            time.sleep(0.002)
        cluster.processes[-1].kill()
        cluster.add_worker()
        try:
            assert artifacts(built.result(120).folder) == {"words.ssm": local["words.ssm"]}
        finally:
            client.close()


def test_the_command_takes_an_address(client, project, local, tmp_path):
    flags = ["--out", tmp_path, "--scheduler", client.scheduler.address, "--only", "words", "--json"]
    report = json.loads(command("build", project / "pipeline.toml", *flags))
    assert artifacts(tmp_path / report["folder"]) == {"words.ssm": local["words.ssm"]}
    assert [event["task"] for event in loopback.events(client)][-1] == "words/artifact"


def test_a_worker_without_the_path_refuses_float_tasks(client, project, tmp_path):
    def ask_for_another(plain, task, *arguments):
        return plain(task.replace(f'"simd": "{semspace._native.simd()}"', '"simd": "other"'), *arguments)

    client.run(wrap, ask_for_another)
    with pytest.raises(semspace.UsageError, match="refuses words/svd/.*, which needs other"):
        semspace.dask.build(client, project / "pipeline.toml", out=tmp_path, only="words")
    assert list(tmp_path.glob("cache/cooccurrence-*"))


def test_an_error_on_a_worker_keeps_its_kind_and_its_remedy(client, project, tmp_path):
    with pytest.raises(semspace.UsageError, match=r"use --memory \d+M"):
        semspace.dask.build(client, project / "pipeline.toml", out=tmp_path, only="lsa", memory="20M")


def test_an_interrupt_has_the_workers_save_and_stop(client, project, tmp_path):
    def interrupt():
        while not list(tmp_path.glob("cache/corpus-*")):
            time.sleep(0.01)
        while not any("gibbs" in key for keys in client.processing().values() for key in keys):
            time.sleep(0.01)
        time.sleep(2)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        settings = {"model.topics.sweeps": 1_000_000}
        semspace.dask.build(client, project / "pipeline.toml", out=tmp_path, only="topics", set=settings)
    assert list(tmp_path.glob("cache/checkpoint-*")) and not any(client.processing().values())


def test_workers_sample_one_chain_and_each_of_five_preemptions_saves_it(lines, tmp_path):
    draw = random.Random(2)
    (tmp_path / "text.txt").write_text("\n".join(" ".join(draw.choices(lines, k=10)) for _ in range(42_000)))
    (tmp_path / "lda.toml").write_text("""
        corpus.text = { files = ["text.txt"] }
        model.topics = { kind = "lda", corpus = "text", stop_words = "none", topics = 5, warm_up = 0, sweeps = 100000 }
    """)
    command_line = [sys.executable, "-m", "semspace", "build", "lda.toml", "--log", "json", "--heartbeat", "50ms"]

    def position():
        state = Container(next(tmp_path.glob("out/cache/checkpoint-*"))).meta
        return state["sweeps"], state["batches"]

    with loopback.cluster(tmp_path) as (client, cluster):
        options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command_line, "--scheduler", cluster.file], **options) as build:
            try:
                events, positions = map(json.loads, build.stderr), []
                next(event for event in events if event.get("message") == "sampling on 2 workers")
                for _ in range(5):
                    for worker in cluster.processes[1:]:
                        worker.terminate()
                    for worker in cluster.processes[1:]:
                        worker.wait()
                    positions.append(position())
                    cluster.add_worker()
                    next(event for event in events if event.get("message", "").startswith("going on after"))
                    next(event for event in events if event.get("step") == "sampling" and event["done"])
            finally:
                build.terminate()
                build.communicate()
    assert build.returncode == 75 and positions == sorted(set(positions))
    settings = {"model.topics.sweeps": position()[0] + 1}
    built = [semspace.build(tmp_path / "lda.toml", out=tmp_path / out, set=settings) for out in ["out", "local"]]
    assert artifacts(built[0].folder) == artifacts(built[1].folder)


def test_a_worker_without_semspace_is_left_alone(project, local, tmp_path):
    with loopback.cluster(tmp_path) as (client, _):
        stranger = next(iter(client.nthreads()))
        client.run(lambda: __import__("sys").modules.update(semspace=None), workers=[stranger])
        built = semspace.dask.build(client, project / "pipeline.toml", out=tmp_path / "out", only="words")
        assert artifacts(built.folder) == {"words.ssm": local["words.ssm"]}
        assert client.submit(abs, -1, workers=[stranger]).result(30) == 1


def test_a_sweep_shares_its_stages_and_goes_on_past_a_failed_trial(client, project, tmp_path, pipeline):
    (tmp_path / "sweep.toml").write_text(f"""
        pipeline = "{project / "pipeline.toml"}"
        grid = {{ model.words.window = [1, 2], model.words.min_count = [2, 1_000_000] }}
        metric = {{ model = "words", metric = "sts", data = "{pipeline.with_name("pairs.tsv")}" }}
    """)
    before = len(loopback.events(client))
    spread = semspace.dask.sweep(client, tmp_path / "sweep.toml", out=tmp_path / "spread")
    here = semspace.sweep(tmp_path / "sweep.toml", out=tmp_path / "here")

    def hashes(ranking):
        return [[run["artifacts"]["words"]["blake3"] for run in trial["runs"]] for trial in ranking["trials"]]

    assert hashes(spread) == hashes(here) and sum(map(len, hashes(here))) == 2
    assert [event["task"] for event in loopback.events(client)[before:]].count("text/deduplicate") == 1


@pytest.mark.parametrize("address", ["127.0.0.1:abc", __file__])
def test_a_wrong_address_ends_the_command(project, address):
    assert "cannot use the scheduler" in command("build", project / "pipeline.toml", "--scheduler", address, code=1)
