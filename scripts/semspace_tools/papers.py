"""Builds the scorers' three pipelines, and rewrites the tables of docs/papers.md from their results."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .harness import ROOT, Bars, data_folder, run, scorers

PAGE = ROOT / "docs" / "papers.md"
COLLECTIONS = ("MSRvid", "MSRpar", "SMTeuroparl")
OVERALL = {"ALL": "all", "ALLnrm": "allnrm", "Mean": "mean"}

UNITOR_MEASURES = {
    "cds": (0.652, 0.393, 0.681),
    "cds_n": (0.630, 0.234, 0.485),
    "cds_v": (0.219, 0.317, 0.264),
    "similarity:lsa": (0.748, 0.344, 0.477),
    "sptk_loct": (0.300, 0.251, 0.611),
    "sptk_lct": (0.297, 0.464, 0.622),
    "sptk_grct": (0.278, 0.255, 0.626),
    "lo": (0.560, 0.446, 0.248),
}
UNITOR_FOLDS = {"MSRvid": (0.789, 0.789), "MSRpar": (0.615, 0.612), "SMTeuroparl": (0.692, 0.691)}
UNITOR_TEST = {
    "MSRvid": (0.299, 0.821, 0.821, 0.802),
    "MSRpar": (0.433, 0.569, 0.576, 0.468),
    "SMTeuroparl": (0.454, 0.516, 0.510, 0.457),
    "OnWN": (0.586, 0.659, 0.659, 0.659),
    "SMTnews": (0.390, 0.471, 0.471, 0.471),
    "ALL": (0.311, 0.747, 0.747, 0.628),
    "ALLnrm": (0.673, 0.829, 0.830, 0.815),
    "Mean": (0.436, 0.632, 0.632, 0.594),
}
HHU_2016 = {
    "answer-answer": (0.504, 0.427, 0.472),
    "headlines": (0.774, 0.755, 0.588),
    "plagiarism": (0.830, 0.800, 0.625),
    "postediting": (0.838, 0.845, 0.847),
    "question-question": (0.609, 0.545, 0.571),
    "Mean": (0.711, 0.675, 0.621),
}
HHU_2015 = {
    "answers-forums": (0.742, 0.704, 0.800),
    "answers-students": (0.737, 0.767, 0.767),
    "belief": (0.740, 0.733, 0.782),
    "images": (0.820, 0.808, 0.847),
    "headlines": (0.754, 0.744, 0.761),
    "Mean": (0.763, 0.759, 0.792),
}
WINNERS = {2012: 0.677, 2015: 0.802, 2016: 0.778}

# The least Mean of each scorer on a year's test.
BARS = {
    ("unitor-2012", "sys1", 2012): 0.61,
    ("unitor-2012", "sys2", 2012): 0.61,
    ("unitor-2012", "sys3", 2012): 0.57,
    ("hhu-2016", "overlap", 2016): 0.69,
    ("hhu-2016", "overlap", 2015): 0.73,
    ("hhu-2016", "same_word", 2016): 0.65,
    ("hhu-2016", "same_word_2015", 2015): 0.72,
    ("hhu-2016", "deep_lda", 2016): 0.60,
    ("hhu-2016", "deep_lda_2015", 2015): 0.68,
    ("best", "best_2012", 2012): 0.69,
    ("best", "best_2015", 2015): 0.78,
    ("best", "best_2016", 2016): 0.78,
    ("best+encoder", "best_2012", 2012): 0.76,
    ("best+encoder", "best_2015", 2015): 0.85,
    ("best+encoder", "best_2016", 2016): 0.82,
}


def evaluate(pipeline: str, scorer: str, sets: str, *flags: str) -> Any:
    artifact = scorer if scorer == "baseline" else f"{scorers(pipeline)['folder']}/{scorer}.ssm"
    return run("semspace", "eval", artifact, data_folder() / "sts" / sets, "--json", *flags).report


def check(bars: Bars) -> None:
    for (pipeline, scorer, year), bar in BARS.items():
        result = evaluate(pipeline, scorer, f"{year}-test")
        bars.at_least(f"{pipeline}, {scorer}: STS {year} test Mean", result["mean"], bar)
        if scorer == "sys2":
            bars.at_least(f"{scorer}: STS {year} test ALL", result["all"], 0.73)


def figure(result: Any, row: str) -> float:
    pearsons = {own["name"]: own["pearson"] for own in result["sets"]}
    return float(result[OVERALL[row]] if row in OVERALL else pearsons[row])


def short(value: float) -> str:
    return f"{value:.3f}".replace("0.", ".")


def beside(ours: Iterable[float], theirs: Iterable[float]) -> list[str]:
    return [f"{short(own)} ({short(other)})" for own, other in zip(ours, theirs, strict=True)]


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = ("| " + " | ".join(row) + " |" for row in [titles, *rows])
    return "\n".join([head, "|" + "---|" * len(titles), *body])


def unitor_measures() -> str:
    measures = {own["name"]: own for own in evaluate("unitor-2012", "sys2", "2012-train", "--measures")["measures"]}
    rows = (
        [f"`{name}`", *beside((figure(measures[name], row) for row in COLLECTIONS), theirs)]
        for name, theirs in UNITOR_MEASURES.items()
    )
    return table(["Measure", *COLLECTIONS], rows)


def unitor_folds() -> str:
    artifacts = scorers("unitor-2012")["artifacts"]
    best, every = ({r["domain"]: r for r in artifacts[name]["metrics"]["regressors"]} for name in ("sys1", "sys2"))
    rows = (
        [
            name,
            *beside((own[name]["held_out_all"] for own in (best, every)), theirs),
            ", ".join(f"`{measure}`" for measure in best[name]["measures"]),
        ]
        for name, theirs in UNITOR_FOLDS.items()
    )
    return table(["Collection", "Best subset", "All ten", "Our best subset"], rows)


def systems(pipeline: str, year: int, names: Sequence[str], paper: dict[str, Any]) -> str:
    results = [evaluate(pipeline, name, f"{year}-test") for name in names]
    rows = ([row, *beside((figure(result, row) for result in results), theirs)] for row, theirs in paper.items())
    return table(["Set", *(f"`{name}`" for name in names)], rows)


def best(pipeline: str, peer: str, of_peer: Callable[[int], float]) -> str:
    def row(year: int) -> list[str]:
        result = evaluate(pipeline, f"best_{year}", f"{year}-test")
        sets = ", ".join(f"{own['name']} {short(own['pearson'])}" for own in result["sets"])
        mean = f"{short(result['mean'])} ({' to '.join(map(short, result['mean_interval']))})"
        untrained = evaluate(pipeline, "untrained", f"{year}-test")["mean"]
        seen = sum(own["training_pairs"] for own in result["sets"])
        return [str(year), mean, short(of_peer(year)), short(untrained), str(seen), sets]

    return table(["Test", "Mean (95%)", peer, "`untrained`", "Pairs seen", "By set"], map(row, WINNERS))


def main() -> None:
    argparse.ArgumentParser("scripts/papers", description=__doc__).parse_args()
    tables = {
        "best": best("best", "The winner", lambda year: WINNERS[year]),
        "best-encoder": best(
            "best+encoder", "MiniLM alone", lambda year: evaluate("best+encoder", "minilm", f"{year}-test")["mean"]
        ),
        "unitor-1": unitor_measures(),
        "unitor-2": unitor_folds(),
        "unitor-3": systems("unitor-2012", 2012, ["baseline", "sys1", "sys2", "sys3"], UNITOR_TEST),
        "hhu-3": systems("hhu-2016", 2016, ["overlap", "same_word", "deep_lda"], HHU_2016),
        "hhu-4": systems("hhu-2016", 2015, ["overlap", "same_word_2015", "deep_lda_2015"], HHU_2015),
    }
    marked = re.compile(r"<!-- table (\S+) -->\n(\|.*\n)*")
    PAGE.write_text(marked.sub(lambda found: f"<!-- table {found[1]} -->\n{tables[found[1]]}\n", PAGE.read_text()))
    bars = Bars()
    check(bars)
    bars.exit()


if __name__ == "__main__":
    main()
