"""The peers for LDA. Each trains on semspace's token ids for a hundred sweeps."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import token_ids
from .clock import Clock, Report
from .container import Container
from .likelihood import ALPHA_SUM, BETA, MIN_TOKENS, TOPICS, log_likelihood, perplexity

SWEEPS = 100


def _documents(corpus: Container) -> list[NDArray[np.uint32]]:
    tokens, offsets = token_ids.read(corpus.path)
    documents = np.split(tokens % token_ids.FIRST_TOKEN, offsets[1:-1])
    return [document for document in documents if len(document) >= MIN_TOKENS]


def _perplexity(counts: NDArray[np.float64], model: Container, held_out: str) -> float:
    ids = {word: number for number, word in enumerate(model.words())}
    with open(held_out, encoding="utf-8") as lines:
        documents = [[ids[word] for word in line.split() if word in ids] for line in lines]
    return perplexity(counts, [document for document in documents if len(document) >= MIN_TOKENS])


def judge(_: Clock, artifact: str, held_out: str) -> Report:
    """semspace's topics, by the measure that the peers get."""
    model = Container(Path(artifact))
    return {"perplexity": _perplexity(model.topic_counts().toarray().astype(np.float64), model, held_out)}


def tomotopy(clock: Clock, ids: str, held_out: str) -> Report:
    """Measuring is not timed."""
    import tomotopy

    corpus = Container(Path(ids))
    words = len(corpus["word_counts"])
    model = tomotopy.LDAModel(k=TOPICS, alpha=ALPHA_SUM / TOPICS, eta=BETA, seed=1)
    model.optim_interval = 0
    for document in _documents(corpus):
        model.add_doc(document.astype(str).tolist())
    with clock.running():
        model.train(SWEEPS, workers=2)
    own_ids = np.array(list(model.vocabs), dtype=np.int64)
    texts, topics = [own_ids[d.words] for d in model.docs], [d.topics for d in model.docs]
    counts = np.zeros((words, TOPICS))
    np.add.at(counts, (np.concatenate(texts), np.concatenate(topics)), 1)
    return {
        "log_likelihood": log_likelihood(texts, topics, words),
        "its_own": model.ll_per_word,
        "perplexity": _perplexity(counts, corpus, held_out),
    }


def mallet_home() -> Path:
    missing = "MALLET is missing: micromamba create -p DIR -c conda-forge mallet, and put DIR/bin last in PATH"
    return Path(shutil.which("mallet") or sys.exit(missing)).resolve().parents[1]


def mallet_command(tool: str, *arguments: str) -> list[str]:
    """Without the assertions that its own launcher turns on, and with more memory."""
    home = mallet_home()
    java = shutil.which("java", path=home / "bin") or "java"
    return [java, "-Xmx4g", "-cp", f"{home}/class:{home}/lib/mallet-deps.jar", f"cc.mallet.{tool}", *arguments]


def _sample(clock: Clock, command: list[str]) -> float:
    """The clock runs from the end of loading. MALLET reports the same likelihood as the others."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout is not None
        try:
            next(line for line in process.stdout if line.startswith("total tokens"))
            with clock.running():
                last = next(line for line in process.stdout if line.startswith(f"<{SWEEPS}> LL/token:"))
            process.communicate()
        finally:
            process.kill()
    return float(last.split()[-1])


def mallet(clock: Clock, ids: str, held_out: str) -> Report:
    corpus = Container(Path(ids))
    text, imported, saved = (str(Path(held_out).with_name(f"mallet.{name}")) for name in ["txt", "in", "counts"])
    with open(text, "w") as out:
        out.writelines(f"- - {' '.join(document.astype(str))}\n" for document in _documents(corpus))
    flags = ["--input", text, "--output", imported, "--keep-sequence", "--token-regex", r"\d+"]
    subprocess.run(mallet_command("classify.tui.Csv2Vectors", *flags), check=True)
    settings = f"--num-topics {TOPICS} --alpha {ALPHA_SUM} --beta {BETA} --optimize-interval 0 --num-threads 2"
    flags = ["--input", imported, "--word-topic-counts-file", saved, *settings.split(), "--random-seed", "1"]
    command = mallet_command("topics.tui.TopicTrainer", *flags, "--show-topics-interval", "0", "--num-iterations")
    reached = _sample(clock, [*command, str(SWEEPS)])
    counts = np.zeros((len(corpus["word_counts"]), TOPICS))
    for _, word, *cells in map(str.split, Path(saved).read_text().splitlines()):
        for topic, count in (cell.split(":") for cell in cells):
            counts[int(word), int(topic)] = int(count)
    return {"log_likelihood": reached, "perplexity": _perplexity(counts, corpus, held_out)}
