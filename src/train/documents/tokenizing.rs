//! The stage that writes the shards of a corpus's passages, each of which is then a document to the models.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entries::{Entry, entries, longest_record};
use crate::annotator::{Annotator, Models};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::text::{Packed, Tokens, View, sentences};
use crate::train::corpus::documents::{Documents, Place};
use crate::train::corpus::shard::{Shard, ShardBuilder};
use crate::train::corpus::shards::{self, ShardWriter};
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Stage};

#[derive(Serialize, Deserialize)]
pub struct TokenizePassages {
    pub words: usize,
    /// The key of the corpus's texts depends on it already.
    pub view: View,
}

#[typetag::serde]
impl Stage for TokenizePassages {
    fn descriptor(&self) -> Descriptor {
        Descriptor::of_corpus("passages", 1)
    }

    fn settings(&self) -> Value {
        json!({ "passages": self.words })
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let fixed = 4 * MIB + 12 * longest_record(&inputs.documents);
        let mut need = Need { fixed, per_worker: 24 * MIB };
        if let Some(Ok(file)) = inputs.annotator.as_ref().map(|path| path.metadata()) {
            need.fixed += file.len() as usize;
            need.per_worker += Annotator::WORKER_MEMORY;
        }
        Ok(need)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let workers = run.workers(self.need(run, inputs)?, "to cut the passages")?;
        let annotator = inputs.annotator.as_ref().map(|path| Annotator::open(path)).transpose()?;
        let models = annotator.as_ref().map(Annotator::tagging).transpose()?;
        run.progress.step("cutting passages", 0, Measure::Documents);
        let batches = shards::batches(entries(&inputs.documents)?, |entry| {
            size_of::<Entry>() + entry.as_ref().map_or(0, |entry| entry.text().len())
        });
        let tokenize = |builder: &mut ShardBuilder, batch: Vec<Option<Entry>>| -> Result<Shard> {
            run.progress.advance(batch.len() as u64);
            for entry in &batch {
                builder.document(Place::default(), None);
                let mut tokens = PassageTokens { builder, starts_sentence: true };
                entry.iter().try_for_each(|entry| self.tokenize(entry, models, &mut tokens))?;
            }
            Ok(builder.finish())
        };
        let mut writer = ShardWriter::new(out, &run.scratch)?;
        let builder = || Ok(ShardBuilder::default());
        run.ordered(workers, batches, builder, tokenize, |shard| writer.append(&shard))?;
        writer.finish(&Ledger::default())
    }
}

impl TokenizePassages {
    /// A token past its limit is passed over, since it was dealt with when the corpus was read.
    fn tokenize(
        &self,
        entry: &Entry,
        models: Option<Models>,
        out: &mut PassageTokens,
    ) -> Result<()> {
        let tokenizer = self.view.tokenizer;
        for line in entry.text().lines() {
            out.end_sentence();
            match (entry.is_cut, models) {
                (true, None) => line.split(' ').for_each(|token| out.token(token)),
                (false, None) => _ = tokenizer.tokenize(line, out),
                (false, Some(models)) => self.annotate(line, models, out),
                (true, Some(_)) => {
                    return Err(Error::usage("tagged text cannot be tagged again in `passages`")
                        .remedy("leave `annotator` out, or run `semspace annotate` on it first"));
                }
            }
        }
        Ok(())
    }

    fn annotate(&self, line: &str, models: Models, out: &mut PassageTokens) {
        let mut buffer = String::new();
        for text in sentences::split(self.view.tokenizer.language, line, true) {
            let mut sentence = models.segment_under(self.view.tokenizer.rules, text);
            if self.view.needs_tags() {
                models.annotate(&mut sentence.words);
            }
            sentence
                .words
                .iter()
                .for_each(|word| _ = self.view.key(&word.tagged(), &mut buffer, out));
            out.end_sentence();
        }
    }
}

struct PassageTokens<'a> {
    builder: &'a mut ShardBuilder,
    starts_sentence: bool,
}

impl Tokens for PassageTokens<'_> {
    fn token(&mut self, token: &str) {
        self.builder.token(token, std::mem::take(&mut self.starts_sentence));
    }

    #[inline]
    fn packed(&mut self, token: Packed) {
        self.builder.packed(token, std::mem::take(&mut self.starts_sentence));
    }

    fn end_sentence(&mut self) {
        self.starts_sentence = true;
    }
}
