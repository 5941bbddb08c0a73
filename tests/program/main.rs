//! The `semspace` program, used as a user would use it.

mod artifacts;
mod building;
mod configuration;
mod evaluation;
mod inputs;
mod promises;
mod queries;
mod real_data;
mod support;
