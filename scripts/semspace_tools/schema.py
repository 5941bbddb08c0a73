"""Holds `semspace schema` against the shipped pipelines, and against mistakes, with another's validator."""

import tomllib

from jsonschema import Draft7Validator

from .harness import ROOT, run

MISTAKES = [
    'model.m = { kind = "lsa", corpus = "c", topics = 5 }',
    'model.m = { kind = "lda", corpus = "c", topics = 0 }',
    'model.m = { kind = "lsa", corpus = "c", tf = "cubic" }',
    'model.m = { kind = "lsa" }',
    'model.m = { kind = "lsi", corpus = "c" }',
    'corpus.c = { files = ["a"], lowercase = "maybe" }',
    'gate = [{ model = "m", metric = "luck" }]',
    "sead = 1",
]


def main() -> None:
    schema = run("semspace", "schema").report
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    for file in [*(ROOT / "pipelines").iterdir(), ROOT / "src" / "cli" / "demo" / "pipeline.toml"]:
        validator.validate(tomllib.loads(file.read_text()))
    assert not [text for text in MISTAKES if validator.is_valid(tomllib.loads(text))]
    print("ok    the schema takes the pipelines and refuses the mistakes")


if __name__ == "__main__":
    main()
