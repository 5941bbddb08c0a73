"""Holds `topics --by` against what pandas computes from the exported rows, in each format that it writes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from .harness import ROOT, Bars, build, run

TOPICS = 6
PIPELINE = f"""
corpus.c = {{ files = "speeches.parquet", id = "id", keep = ["at", "size", "party"], passages = 25 }}
model.m = {{ kind = "lda", corpus = "c", min_count = 2, topics = {TOPICS}, sweeps = 30, documents = true }}
"""


def speeches() -> pd.DataFrame:
    random, count = np.random.default_rng(1), 900
    lines = (ROOT / "src" / "cli" / "demo" / "corpus.txt").read_text().splitlines()
    columns = {
        "id": range(count),
        "at": pd.Timestamp("2025-01-01", tz="UTC") + pd.to_timedelta(random.integers(0, 15_000, count), unit="h"),
        "size": random.normal(0, 20, count),
        "party": random.choice(np.array(["left", "right", None]), count),
        "text": [" ".join(random.choice(lines, random.integers(0, 12))) for _ in range(count)],
    }
    return pd.DataFrame(columns)


def main() -> None:
    bars = Bars()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        speeches().to_parquet(work / "speeches.parquet")
        (work / "pipeline.toml").write_text(PIPELINE)
        build(work / "pipeline.toml", work / "out")
        model = work / "out" / "current" / "m.ssm"
        run("semspace", "export", model, work / "rows.csv", "--format=csv")
        rows = pd.read_csv(work / "rows.csv").query("known_tokens > 0")
        times = pd.to_datetime(rows["at"]).dt.tz_localize(None).dt
        groups = {
            "party": (rows["party"], "csv", pd.read_csv),
            "size:10": (rows["size"] // 10 * 10, "parquet", pd.read_parquet),
            "at:month": (times.to_period("M"), "json", pd.read_json),
            "at:quarter": (times.to_period("Q"), "parquet", pd.read_parquet),
        }
        for by, (keys, extension, read) in groups.items():
            grouped = rows.groupby(keys, dropna=False)
            run("semspace", "topics", model, f"--by={by}", f"--output={work}/shares.{extension}")
            found = read(work / f"shares.{extension}")
            expected = grouped[[f"topic_{topic}" for topic in range(TOPICS)]].mean().to_numpy().ravel()
            bars.at_most(f"prevalence by {by}, against pandas", np.abs(found["share"] - expected).max(), 1e-7)
            documents = grouped["id"].nunique().to_numpy().repeat(TOPICS)
            bars.at_most(f"prevalence by {by}: other counts of documents", (found["documents"] != documents).sum(), 0)
    bars.exit()


if __name__ == "__main__":
    main()
