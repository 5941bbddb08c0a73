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
