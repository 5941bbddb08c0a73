import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import semspace

# A shell has its background jobs ignore SIGINT, and some tests interrupt themselves.
signal.signal(signal.SIGINT, signal.default_int_handler)

SAMPLE = Path(__file__).parents[2] / "src" / "cli" / "demo" / "corpus.txt"
PIPELINE = """
corpus.text = { files = ["texts"] }
model.lsa = { kind = "lsa", corpus = "text", min_count = 2, dim = 20, documents = true }
model.words = { kind = "wordspace", corpus = "text", min_count = 2, dim = 20, precision = "int8" }
model.tfidf = { kind = "tfidf", corpus = "text", min_count = 2 }
model.topics = { kind = "lda", corpus = "text", min_count = 2, topics = 5, sweeps = 30, documents = true }
scorer.plain = { models = ["lsa"], train = ["pairs.tsv"] }
"""


def command(*arguments, input=None, code=0):
    program = [sys.executable, "-m", "semspace", *arguments]
    ran = subprocess.run(program, input=input, capture_output=True, text=True, timeout=300)
    assert ran.returncode == code, ran.stderr
    return ran.stderr if code else ran.stdout


def json_lines(*arguments, input=None):
    return [json.loads(line) for line in command(*arguments, "--json", input=input).splitlines()]


@pytest.fixture(scope="session")
def lines():
    return [line for line in SAMPLE.read_text().splitlines() if line]


@pytest.fixture(scope="session")
def pairs(lines):
    return list(zip(lines, lines[1:], strict=False))


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory, lines, pairs):
    folder = tmp_path_factory.mktemp("project")
    (folder / "texts").mkdir()
    for part in range(2):
        (folder / "texts" / f"{part}.txt").write_text("\n".join(lines[part::2]))
    shared = [min(5, len(set(first.split()) & set(second.split()))) for first, second in pairs]
    (folder / "pairs.tsv").write_text("".join(f"{n}\t{a}\t{b}\n" for n, (a, b) in zip(shared, pairs, strict=True)))
    (folder / "pipeline.toml").write_text(PIPELINE)
    return folder / "pipeline.toml"


@pytest.fixture(scope="session")
def release(pipeline):
    return semspace.build(pipeline, out=pipeline.with_name("out"))
