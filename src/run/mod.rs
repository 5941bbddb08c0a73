//! Errors and the ledger, which queries need too, and the resources that a build hands to its stages.

pub mod error;
pub mod ledger;
pub mod redaction;

#[cfg(feature = "train")]
mod accounting;
#[cfg(feature = "train")]
pub mod budget;
#[cfg(feature = "train")]
pub mod buffer;
#[cfg(feature = "train")]
pub mod cluster;
#[cfg(feature = "train")]
mod context;
#[cfg(feature = "train")]
pub mod cores;
#[cfg(feature = "train")]
pub mod machine;
#[cfg(feature = "train")]
mod ordered;
#[cfg(feature = "train")]
pub mod progress;
#[cfg(feature = "train")]
pub mod random;
#[cfg(feature = "train")]
pub mod task;
#[cfg(feature = "train")]
pub mod trace;

#[cfg(feature = "train")]
pub use context::Run;
#[cfg(all(test, feature = "train"))]
pub use context::for_test;

/// Settings for property tests: seeded, quick, and leaving no files behind.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Settings as [`seeded`] gives them, unless `SEMSPACE_FUZZ=CASES` makes the test a fuzzer with
/// fresh seeds.
#[cfg(all(test, feature = "train"))]
pub fn fuzzed(cases: u32) -> proptest::test_runner::Config {
    let Ok(cases) = std::env::var("SEMSPACE_FUZZ") else { return seeded(cases) };
    let rng_seed = proptest::test_runner::RngSeed::Random;
    proptest::test_runner::Config { rng_seed, ..seeded(cases.parse().unwrap()) }
}
