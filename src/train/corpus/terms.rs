//! Cuts whole texts into the terms that a search matches, as shards like those of a corpus's tokens.

use foldhash::HashMap;

use super::documents::{Documents, Place};
use super::shard::{Shard, ShardBuilder};
use super::shards::{self, ShardWriter};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::store::Writer;
use crate::text::terms::Terms;

/// A worker remembers the terms of so many runs of characters, and of none that is longer than so many bytes.
const REMEMBERED_RUNS: usize = 100_000;
const REMEMBERED_BYTES: usize = 24;

pub fn need(longest_text: usize) -> Need {
    Need { fixed: 4 * MIB + 4 * longest_text, per_worker: 40 * MIB + 8 * longest_text }
}

pub fn write(
    run: &Run,
    workers: usize,
    terms: &Terms,
    texts: impl Iterator<Item = Result<String>> + Send,
    out: Writer,
) -> Result<()> {
    let batches = shards::batches(texts, |text| size_of::<String>() + text.len());
    let mut writer = ShardWriter::new(out, &run.scratch)?;
    let cutter =
        || Ok(Cutter { terms, builder: ShardBuilder::default(), known: HashMap::default() });
    let cut = |cutter: &mut Cutter, texts: Vec<String>| Ok(cutter.cut(&texts));
    run.ordered(workers, batches, cutter, cut, |shards| {
        shards.iter().try_for_each(|it| writer.append(it))
    })?;
    writer.finish(&Default::default())
}

struct Cutter<'a> {
    terms: &'a Terms,
    builder: ShardBuilder,
    /// The terms of a run, each with a space after it.
    known: HashMap<Box<str>, Box<str>>,
}

impl Cutter<'_> {
    fn cut(&mut self, texts: &[String]) -> Vec<Shard> {
        let mut shards = Vec::new();
        for text in texts {
            self.builder.document(Place::default(), None);
            for run in text.split_whitespace() {
                self.add(run);
                if self.builder.tokens() >= shards::TEXT_BYTES / 2 {
                    shards.push(self.builder.finish());
                }
            }
        }
        shards.push(self.builder.finish());
        shards
    }

    fn add(&mut self, run: &str) {
        if let Some(terms) = self.known.get(run) {
            return terms.split_ascii_whitespace().for_each(|term| self.builder.token(term, false));
        }
        let mut all = String::new();
        self.terms.of_run(run, &mut |term, _| {
            self.builder.token(term, false);
            all.extend([term, " "]);
        });
        if self.known.len() == REMEMBERED_RUNS {
            self.known.clear();
        }
        if run.len() <= REMEMBERED_BYTES {
            self.known.insert(run.into(), all.into());
        }
    }
}
