//! The `semspace` program.

fn main() -> std::process::ExitCode {
    semspace::cli_main()
}
