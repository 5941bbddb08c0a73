//! Help, completions, man pages and the schema. scripts/semspace_tools/schema.py validates files by that.

use crate::support::*;

#[test]
fn every_command_has_an_example_a_man_page_and_a_completion() {
    let project = Project::empty();
    let help = project.run("--help").ok();
    let completions = project.run("completions bash").ok();
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands = Vec::from_iter(
        listed
            .lines()
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|it| !["", "help"].contains(it)),
    );
    project.run("man pages").ok();
    assert!(commands.len() > 20 && project.run("man").ok().contains(".TH semspace"));
    for command in commands {
        let own = project.run(&format!("{command} --help")).ok();
        assert!(
            own.split_once("Example:").is_some_and(|(_, example)| example.contains("semspace")),
            "{command}"
        );
        assert!(
            project.path(&format!("pages/semspace-{command}.1")).exists()
                && completions.contains(command)
        );
    }
}

#[test]
fn the_schema_has_the_keys_that_the_docs_have() {
    fn keys(schema: &serde_json::Value) -> Vec<String> {
        let own = schema["properties"].as_object().into_iter().flat_map(|it| it.keys().cloned());
        let below = schema
            .as_object()
            .into_iter()
            .flat_map(|it| it.values())
            .chain(schema.as_array().into_iter().flatten());
        own.chain(below.flat_map(keys)).collect()
    }
    let known = keys(&Project::empty().run("schema").json());
    let reference = include_str!("../../docs/pipeline.md");
    let first_cells =
        reference.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    for key in first_cells
        .flat_map(|cell| cell.split(", "))
        .map(|key| key.trim_matches('`'))
        .filter(|key| !key.starts_with('$'))
    {
        assert!(known.iter().any(|it| it == key), "{key} is not in the schema");
    }
    let pages = [
        reference,
        include_str!("../../docs/scorers.md"),
        include_str!("../../docs/operations.md"),
    ]
    .concat();
    for key in
        known.iter().filter(|key| !["vars", "build", "scorer", "gate"].contains(&key.as_str()))
    {
        assert!(pages.contains(&format!("`{key}`")), "{key} is not in the docs");
    }
}
