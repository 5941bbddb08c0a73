"""Writes the same records with the libraries that users have, and checks that each file gives the same artifact."""

import html
import json
import mailbox
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

import docx
import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from .harness import ROOT, build, run

PIPELINE = """
[corpus.text]
files = "none"

[model.lsa]
kind = "lsa"
corpus = "text"
min_count = 1
dim = 8
"""
AWKWARD = [
    'She said "hello", and left; twice',
    "Zażółć gęślą jaźń, naïve café",
    "A first line\nthen a second\twith a tab",
    "From here on = a long line " + "that has to be folded " * 9 + "in mail",
    "A back\\slash & a <tag> of prose",
]

Writer = Callable[[pd.DataFrame, Path], object]


def records() -> pd.DataFrame:
    """`part` rises with the ids, so that a folder for each keeps the order of the rows."""
    texts = AWKWARD + (ROOT / "src" / "cli" / "demo" / "corpus.txt").read_text().splitlines()
    start = datetime(2026, 3, 1)
    rows = [
        {"id": row + 1, "text": text, "part": row // 100, "score": row / 100, "day": start + timedelta(days=row)}
        for row, text in enumerate(texts)
    ]
    return pd.DataFrame(rows)


def arrow_stream(frame: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, max_chunksize=50)


def parquet_folder(frame: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(frame)
    pyarrow.dataset.write_dataset(table, path, format="parquet", partitioning=["part"], partitioning_flavor="hive")
    (path / "_SUCCESS").touch()


TABLES: dict[str, Writer] = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "excel.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "spark.csv": lambda frame, path: frame.to_csv(path, doublequote=False, escapechar="\\", quoting=2, index=False),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "utf16.tsv": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "a.json": lambda frame, path: frame.to_json(path, orient="records", indent=2, date_format="iso"),
    "a.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, engine="openpyxl"),
    "offset.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "a.ods": lambda frame, path: frame.to_excel(path, engine="odf", index=False),
    "a.parquet": lambda frame, path: frame.astype({"id": "float64", "score": "float32"}).to_parquet(path),
    "brotli.parquet": lambda frame, path: frame.astype({"text": "category"}).to_parquet(path, compression="brotli"),
    "a.feather": lambda frame, path: frame.to_feather(path),
    "zstd.feather": lambda frame, path: frame.astype({"text": "category"}).to_feather(path, compression="zstd"),
    "a.arrow": arrow_stream,
    "dataset": parquet_folder,
}


def messages(frame: pd.DataFrame) -> list[EmailMessage]:
    """They take turns in their encodings, and some have HTML and an attachment too."""
    written = []
    for row, text in enumerate(frame["text"]):
        message = EmailMessage()
        message["From"] = "Zoë <zoe@example.org>"
        message["Subject"] = f"Número {row}"
        message["Date"] = datetime(2026, 3, 1, tzinfo=UTC)
        message.set_content(text, cte=["quoted-printable", "base64", "8bit"][row % 3])
        if row % 2:
            message.add_alternative(f"<p>{html.escape(text)}</p>", subtype="html")
            message.add_attachment("Not these words", filename="a.txt")
        written.append(message)
    return written


def mbox(frame: pd.DataFrame, path: Path) -> None:
    box = mailbox.mbox(path)
    for message in messages(frame):
        box.add(message)
    box.close()


def maildir(frame: pd.DataFrame, path: Path) -> None:
    """The names that the library gives are not in order, so they are replaced."""
    box = mailbox.Maildir(path)
    for row, message in enumerate(messages(frame)):
        (path / "new" / box.add(message)).rename(path / "cur" / f"{row:04}.host:2,S")


def emls(frame: pd.DataFrame, path: Path) -> None:
    path.mkdir()
    for row, message in enumerate(messages(frame)):
        (path / f"{row:04}.eml").write_bytes(message.as_bytes(policy=message.policy.clone(linesep="\r\n")))


def word_documents(frame: pd.DataFrame, path: Path) -> None:
    path.mkdir()
    for row, text in enumerate(frame["text"]):
        document = docx.Document()
        document.add_paragraph(text)
        document.save(str(path / f"{row:04}.docx"))


OTHERS: dict[str, Writer] = {"inbox": mbox, "maildir": maildir, "emls": emls, "documents": word_documents}


def main() -> None:
    frame = records()
    wanted = [str(row) for row in frame["id"][(frame["score"] >= 0.7) & (frame["day"] < "2026-10-01")]]
    conditions = ["--id", "id", "--where", "score >= 0.7", "--where", "day < 2026-10-01", "--where", "part < 9"]
    hashes: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "pipeline.toml").write_text(PIPELINE)
        for name, write in (TABLES | OTHERS).items():
            write(frame, work / name)
            report = build(
                work / "pipeline.toml", work / "out", settings={"corpus.text.files": str(work / name)}
            ).report
            hashes[name] = report["artifacts"]["lsa"]["blake3"]
            if name in TABLES:
                rows = run("semspace", "embed", work / "out/current/lsa.ssm", work / name, "--json", *conditions).output
                if [json.loads(row)["id"] for row in rows.splitlines()] != wanted:
                    sys.exit(f"{name} has other ids, or its fields fail other conditions, than pandas finds")
    if odd := [name for name, found in hashes.items() if found != hashes["a.jsonl.gz"]]:
        sys.exit(f"These give another artifact than JSON Lines: {', '.join(odd)}")
    print(f"{len(hashes)} files and folders give the same artifact")


if __name__ == "__main__":
    main()
