//! Stands in for `html` without the `reports` feature. It gathers nothing, since no page is written.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::ranking::Ranking;
use crate::eval::held_out::Scored;
use crate::release::manifest::Manifest;
use crate::run::Run;
use crate::run::error::Result;
use crate::scoring::PairScorer;
use crate::store::Container;
use crate::text::Pair;

#[derive(Default)]
pub struct Page {
    pub predictions: Vec<Predictions>,
}

impl Page {
    pub fn portray(&mut self, _: &Run, _name: &str, _artifact: Container) -> Result<()> {
        Ok(())
    }

    pub fn compare(&mut self, _: &Run, _: &Path, _: &Manifest, _: impl Fn(&str) -> PathBuf) {}

    pub fn add_ranking(&mut self, _: &Ranking) {}

    pub fn render(&self, _: &Manifest) -> String {
        String::new()
    }
}

#[derive(Serialize)]
pub struct Predictions;

impl Predictions {
    pub fn new(
        _model: &str,
        _pair_scorer: &PairScorer,
        _sets: &[Scored],
        _pairs_at: impl Fn(usize, &[usize]) -> Result<Vec<(usize, Pair)>>,
    ) -> Result<Option<Self>> {
        Ok(None)
    }
}
