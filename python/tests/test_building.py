import os
import pickle
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import command

import semspace


def test_a_second_build_changes_nothing(pipeline, release):
    again = semspace.build(pipeline, out=pipeline.with_name("out"), threads=1, memory="1G")
    assert (release.status, again.status, again.folder) == ("published", "unchanged", release.folder)


def test_settings_keep_their_types(pipeline, tmp_path):
    odd = tmp_path / 'a "b" = 1\\.txt'
    odd.write_text("one two\ntwo three\n")
    settings = {"corpus.text": {"files": [odd]}, "model.tfidf.min_count": np.int64(1), "corpus.text.lowercase": False}
    built = semspace.build(pipeline, out=tmp_path / "out", only="tfidf", set=settings)
    assert semspace.open(built.folder / "tfidf.ssm").words == ("two", "one", "three")


def test_errors_have_their_place_and_survive_a_pickle(pipeline, tmp_path):
    (tmp_path / "over.toml").write_text("\nmodel.lsa.dimm = 3\n")
    with pytest.raises(semspace.UsageError, match="did you mean `dim`") as caught:
        semspace.build(pipeline, config=tmp_path / "over.toml", out=tmp_path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.path, error.line) == (tmp_path / "over.toml", 2)
    with pytest.raises(semspace.GateError) as caught:
        semspace.build(pipeline, out=tmp_path, set={"gate": [{"model": "lsa", "metric": "tokens", "min": 10**6}]})
    assert (caught.value.path / "lsa.ssm").exists() and not (tmp_path / "current").exists()
    with pytest.raises(TypeError, match="thread"):
        semspace.build(pipeline, thread=2)


def test_an_interrupt_stops_a_build_and_frees_its_folder(pipeline, tmp_path):
    def interrupt():
        while not list(tmp_path.glob("cache/corpus-*")):
            time.sleep(0.01)
        try:
            semspace.build(pipeline, out=tmp_path)
        except semspace.TryAgainError as error:
            refusals.append(error)
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    refusals = []
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        semspace.build(pipeline, out=tmp_path, only="topics", set={"model.topics.sweeps": 1_000_000})
    assert refusals and not (tmp_path / "current").exists()
    assert semspace.build(pipeline, out=tmp_path).status == "published"


def test_the_command_has_its_exit_codes(tmp_path):
    assert "rain" in command("demo", tmp_path / "demo")
    assert "check the path" in command("topics", tmp_path / "none.ssm", code=2)


def test_the_manual_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command("demo")
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, {})
    assert capsys.readouterr().out.endswith("['weather']\n")
