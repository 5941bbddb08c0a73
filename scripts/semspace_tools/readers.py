"""Each reader at a usual size and at ten times that, within a small budget."""

import html
import lzma
import re
from pathlib import Path

import docx
import pandas as pd

from .formats import PIPELINE, TABLES, Writer, mbox
from .harness import Bars, build, data_folder

USUAL_BYTES = 3_000_000
BUDGET_MIB = 300


def warc(frame: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as out:
        for text in frame["text"]:
            answer = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>{html.escape(text)}</p>".encode()
            header = f"WARC-Type: response\r\nContent-Type: application/http\r\nContent-Length: {len(answer)}\r\n"
            out.writelines([b"WARC/1.0\r\n", header.encode(), b"\r\n", answer, b"\r\n\r\n"])


def word_document(frame: pd.DataFrame, path: Path) -> None:
    document = docx.Document()
    last = document.add_paragraph()
    for text in frame["text"]:
        last.insert_paragraph_before(text)
    document.save(str(path))


# A page is one record, so it gets a tenth of the text.
PAGES: dict[str, Writer] = {
    "a.html": lambda frame, path: path.write_text("".join(f"<p>{html.escape(text)}</p>" for text in frame["text"])),
    "a.md": lambda frame, path: path.write_text("\n\n".join(frame["text"])),
    "a.docx": word_document,
}
NAMES = ["a.csv", "a.json", "a.xlsx", "a.ods", "a.parquet", "a.feather", "a.arrow"]
STREAMS: dict[str, Writer] = {name: TABLES[name] for name in NAMES} | {"a.mbox": mbox, "a.warc": warc}


def articles(size: int) -> pd.DataFrame:
    """They are cut to what a spreadsheet's cell can hold."""
    with lzma.open(data_folder() / "corpora" / "enwiki.txt.xz", "rt") as corpus:
        text = re.sub(r"[\x00-\x1f]", " ", corpus.read(size))
    texts = [f"The {text[start : start + 3000]}" for start in range(0, size, 3000)]
    return pd.DataFrame({"id": range(len(texts)), "text": texts, "score": 0.5})


def check(work: Path, bars: Bars) -> None:
    pipeline = work / "pipeline.toml"
    pipeline.write_text(PIPELINE.replace("min_count = 1", "max_words = 100"))
    for name, write in (STREAMS | PAGES).items():
        usual = USUAL_BYTES // 10 if name in PAGES else USUAL_BYTES
        seconds = []
        for size in (usual, 10 * usual):
            path = work / f"{size}-{name}"
            write(articles(size), path)
            flags = ["--memory", f"{BUDGET_MIB}M", "--threads", "2"]
            report = build(
                pipeline, work / f"out-{path.name}", *flags, settings={"corpus.text.files": str(path)}
            ).report
            seconds.append(report["stages"][0]["seconds"])
        bars.at_most(f"{name}: time at ten times the size, as a multiple", seconds[1] / seconds[0], 13)
        bars.at_most(f"{name}: peak memory there, MiB", report["peak_memory"] / (1 << 20), BUDGET_MIB)
