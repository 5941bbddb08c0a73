"""Opens the reports of a release and of a sweep in headless Chromium, and uses them."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

from .harness import ROOT, build, run

HOSTILE = ["</script>", "<img/src=x/onerror=alert(1)>", "=1+1"]
FILE = "=1+1<img src=x onerror=alert(1)>.conllu"
LABEL = "</script><b>Scraps"
PIPELINE = f"""
corpus.text.files = ["corpus.conllu", "{FILE}"]
corpus.text.tokenizer = "whitespace"
corpus.text.metadata = {{ file = "about.jsonl", fields = ["year", "party"] }}
model.words = {{ kind = "wordspace", corpus = "text", min_count = 2, dim = 16 }}
scorer.best = {{ models = "words", test = "pairs.tsv" }}
gate = [{{ model = "words", metric = "sts", data = "pairs.tsv", min = -1 }}]

[model.topics]
kind = "lda"
corpus = "text"
min_count = 2
topics = 300
alpha = 0.1
sweeps = 30
documents = true
seed_words = {{ "{LABEL}" = {json.dumps(HOSTILE)} }}
"""
SWEEP = f"""
pipeline = "pipeline.toml"
grid = {{ model.topics.extra_stop_words = {json.dumps(HOSTILE)}, model.topics.topics = [299, 300] }}
metric = {{ model = "topics", metric = "coherence" }}
"""


def conllu(lines: list[str]) -> str:
    """Its words are taken whole, where a tokenizer would cut the hostile ones."""
    rows = ([f"{n}\t{word}\t{word}\tX" + "\t_" * 6 for n, word in enumerate(line.split(), 1)] for line in lines)
    return "".join(f"# newdoc id = {n}\n" + "\n".join(sentence) + "\n\n" for n, sentence in enumerate(rows))


def reports(work: Path) -> tuple[Path, Path]:
    lines = (ROOT / "src" / "cli" / "demo" / "corpus.txt").read_text().splitlines()
    pairs = (
        f"{a} {' '.join(HOSTILE)}\t{b}\t{n % 6}\n" for n, (a, b) in enumerate(zip(lines[:50], lines[1:51], strict=True))
    )
    files = {
        "pipeline.toml": PIPELINE,
        "sweep.toml": SWEEP,
        "pairs.tsv": "".join(pairs),
        "corpus.conllu": conllu(lines),
        "about.jsonl": "".join(
            json.dumps({"id": n, "year": 1900 + n // 3, "party": HOSTILE[n % 3]}) + "\n" for n in range(len(lines))
        ),
    }
    for name, text in files.items():
        (work / name).write_text(text)
    for added in (lines[:1], [" ".join(HOSTILE)] * 40):
        (work / FILE).write_text(conllu(added))
        build(work / "pipeline.toml", work / "out")
    run("semspace", "sweep", work / "sweep.toml", "--out", work / "out")
    return work / "out" / "current" / "report.html", work / "out" / "sweeps" / "sweep" / "report.html"


def check_search(page: Page) -> None:
    words = [text.split() for text in page.locator(".topics p").all_text_contents()]
    assert len(words) == page.locator(".map circle").count() >= 299
    for query in ("Judge", "=1+1", "court jury", "nosuchword", ""):
        page.fill("input[type=search]", query)
        terms = query.lower().split()
        expected = sum(all(any(word.startswith(term) for word in own) for term in terms) for own in words)
        shown = [page.locator(".topics li:visible").count(), page.locator(".map circle:not(.faded)").count()]
        assert [*shown, int(page.inner_text("output"))] == [expected] * 3, query
        assert query != "Judge" or 0 < expected < 300
    page.locator(".map a").nth(7).dispatch_event("click")
    expect(page.locator("#topic-page h2")).to_contain_text(words[7][0])
    page.go_back()


def check_topic_page(page: Page, model: Path) -> None:
    """Everything here is done with the keyboard."""
    page.focus("input[type=search]")
    page.keyboard.type("</script><b>s")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#topic-page h2")).to_have_text(f"Topic 0: {LABEL}")
    expect(page.locator("#topic-page h2")).to_be_focused()
    assert set(page.locator("blockquote mark").all_text_contents()) == set(HOSTILE)
    assert page.locator("#topic-page .curve circle").count() == 20 and HOSTILE[1] in page.inner_text(".bars.tall")
    assert page.locator("img, #topic-page b").count() == 0
    page.keyboard.press("Escape")
    expect(page.locator(".topics li:visible a")).to_be_focused()

    page.fill("input[type=search]", "")
    page.locator(".topics a").nth(5).press("Enter")
    expect(page.locator("#topic-page h2")).to_be_focused()
    number = int(page.url.split("-")[-2])
    page.keyboard.press("Tab")
    for key, weight in [("End", 1), ("ArrowLeft", 0.9), ("Home", 0)]:
        page.keyboard.press(key)
        printed = run("semspace", "topics", model, f"--lambda={weight}", "--top=20", "--json").report["topics"]
        assert page.locator(".words li > :first-child").all_text_contents() == printed[number]["words"], weight
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "a topic's page scrolls sideways"
    name = page.locator(".neighbors a").first.inner_text().split()[0]
    page.locator(".neighbors a").first.press("Enter")
    expect(page.locator("#topic-page h2")).to_contain_text(f"Topic {name}:")


def check(browser: Browser, report: Path, sections: list[str]) -> None:
    assert report.stat().st_size < 5e6
    troubles: list[object] = []
    backgrounds = set()
    for is_phone in (False, True):
        size = (375, 700) if is_phone else (1280, 900)
        page = browser.new_page(
            viewport={"width": size[0], "height": size[1]}, color_scheme="dark" if is_phone else "light"
        )
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog))
        page.on("request", lambda request: troubles.extend({request.url} - {report.as_uri()}))
        page.goto(report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0], "the page scrolls sideways"
        assert page.locator("img").count() == 0 and page.locator("script:not([type])").count() == 1
        text = page.inner_text("body")
        assert not [part for part in [*HOSTILE, FILE, *sections] if part not in text]
        check_search(page)
        if (model := report.with_name("topics.ssm")).exists():
            check_topic_page(page, model)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2 and not troubles, troubles


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("Install Chromium, as with `apt install chromium`.")
    with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
        release, sweep = reports(Path(work))
        browser = playwright.chromium.launch(executable_path=chromium)
        shared = ["Stages", "Ledger", "Likelihood"]
        check(browser, release, [*shared, "Gates", "Changes", "Singular values", "Neighbours", "The worst pairs"])
        check(browser, sweep, [*shared, "Trials", "By model.topics.topics", "Coherence against exclusivity"])
    print("ok    the reports work in Chromium")


if __name__ == "__main__":
    main()
