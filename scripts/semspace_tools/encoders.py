"""Encoders beside sentence-transformers for their vectors, and beside ONNX Runtime for their speed."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from . import retrieval
from .harness import Bars, build, install_search_peers, median, run
from .racing import Bench

MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/all-mpnet-base-v2",
]
ODD_TEXTS = [
    "Der Drucker im zweiten Stock läßt sich überhaupt nicht öffnen.",
    "Łódź  leży nad\trzeką; ΟΔΟΣ, İstanbul, ﬁn de siècle",
    "打印机又卡纸了。プリンターが動かない 😍",
    "x",
]
ONNX_MODEL, WINDOW = "Xenova/all-MiniLM-L6-v2", 254
# The student gets the texts so many times, or its time would be that of starting a process.
COPIES = 20


def write_texts(path: Path, texts: list[str]) -> Path:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def check(work: Path, bars: Bars) -> None:
    """sentence-transformers cuts a long text short, so only texts within a model's length are compared."""
    install_search_peers()
    from sentence_transformers import SentenceTransformer

    every = [list(retrieval.records(name, "corpus.jsonl.xz").values())[:40] for name in retrieval.COLLECTIONS]
    for name in MODELS:
        peer = SentenceTransformer(name, device="cpu")
        texts = [text for own in [*every, ODD_TEXTS] for text in own]
        texts = [text for text in texts if len(peer.tokenizer(text).input_ids) <= peer.max_seq_length]
        (work / "encoder.toml").write_text(f'model.encoder = {{ kind = "encoder", name = "{name}" }}')
        artifact = Path(build(work / "encoder.toml", work / "out").report["folder"]) / "encoder.ssm"
        rows = run("semspace", "embed", artifact, write_texts(work / "texts.jsonl", texts), "--text", "text", "--json")
        ours = np.array([json.loads(row)["vector"] for row in rows.output.splitlines()])
        theirs = peer.encode(texts)
        lengths = [np.linalg.norm(vectors, axis=1) for vectors in (ours, theirs)]
        cosines = (ours * theirs).sum(axis=1) / lengths[0] / lengths[1]
        label = name.split("/")[1]
        bars.at_least(f"{label}: least cosine of {len(texts)}", cosines.min(), 0.999)
        print(f"      it is {1 - cosines.min():.1e} below 1")
        bars.at_most(f"{label}: difference in length", np.abs(lengths[0] / lengths[1] - 1).max(), 0.001)


def seconds_on_onnx_runtime(texts: list[str]) -> float:
    """In the same windows as semspace reads, and in batches of about one length, which is the runtime's fastest way."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ONNX_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, "onnx/model.onnx"), options)
    opening, closing = tokenizer.encode("").ids

    start = time.perf_counter()
    every = [encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=False)]
    windows = [[opening, *ids[at : at + WINDOW], closing] for ids in every for at in range(0, len(ids), WINDOW)]
    windows.sort(key=len, reverse=True)
    while windows:
        width = len(windows[0])
        batch, windows = windows[: 1024 // width], windows[1024 // width :]
        ids = np.array([window + [0] * (width - len(window)) for window in batch])
        feed: Any = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)}
        np.einsum("ijk,ij->ik", session.run(None, feed)[0], feed["attention_mask"].astype("f4"))
    return time.perf_counter() - start


def encoders(bench: Bench) -> None:
    """semspace's times are those of whole processes that also print the vectors. The runtime's leave out its start."""
    install_search_peers()
    for collection in ["cranfield", "banking77"]:
        release = retrieval.release(collection)
        texts = list(retrieval.records(collection, "corpus.jsonl.xz").values())

        def seconds(model: str, texts: list[str], release: Path = release) -> float:
            command = ["semspace", "embed", str(release / f"{model}.ssm"), "--text", "text"]
            file = write_texts(bench.work / "texts.jsonl", texts)
            return median([run(*command, file, into=Path("/dev/null")) for _ in range(bench.repeats)]).seconds

        peer = sorted(seconds_on_onnx_runtime(texts) for _ in range(bench.repeats))[bench.repeats // 2]
        encoder, student = seconds("minilm", texts), seconds("student", texts * COPIES) / COPIES
        print(f"\nEncoders on {collection}, in texts a second")
        for name, own in {"ONNX Runtime": peer, "encoder": encoder, "student": student}.items():
            print(f"      {name:13} {len(texts) / own:9.0f}")
        bench.bars.at_least(f"{collection}: the student over ONNX Runtime", peer / student, 100)
