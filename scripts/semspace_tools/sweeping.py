"""The example sweep over the word space, at full size."""

from pathlib import Path

from .harness import ROOT, SPACES, Bars, build, run


def words(work: Path, bars: Bars) -> None:
    ran = run("semspace", "sweep", ROOT / "configs" / "sweep-words.toml", "--out", work / "out", "--json")
    trials, stages = ran.report["trials"], ran.report["stages"]
    print(f"      the sweep took {ran.seconds:.0f} s; the best is {trials[0]['settings']}, {trials[0]['scores'][0]}")
    bars.at_least("sweep: ranked trials", sum(trial["rank"] is not None for trial in trials), 12)
    for stage, most in [
        ("simplewiki/tokenize", 1),
        ("general/tokenize", 1),
        ("words/cooccurrence", 3),
        ("words/svd", 3),
    ]:
        bars.at_most(f"sweep: runs of {stage}", stages[stage]["runs"], most)
    overlay = work / "out" / "sweeps" / "sweep-words" / "best.toml"
    plain = build(SPACES, work / "plain", "--only", "words", "--config", str(overlay)).report
    differs = plain["artifacts"]["words"]["blake3"] != trials[0]["runs"][0]["artifacts"]["words"]["blake3"]
    bars.at_most("sweep: the winner differs from a plain build", differs, 0)
