//! What every trained artifact takes from its corpus: the header, the vocabulary and the words' frequencies.

use serde_json::Value;

use super::corpus::Corpus;
use crate::models::vocabulary::Vocabulary;
use crate::models::weighting::Frequencies;
use crate::models::{Header, Statistics};
use crate::run::error::Result;
use crate::store::Writer;

impl Header {
    /// For a model that was trained on this corpus.
    pub fn of(corpus: &Corpus, settings: Value) -> Self {
        let Statistics { tokens_read, tokens_kept, .. } = corpus.statistics;
        let thin = (tokens_kept * 4 < tokens_read).then(|| {
            format!(
                "pruning keeps only {tokens_kept} of {tokens_read} tokens; try a lower `min_count`"
            )
        });
        let warnings = Vec::from_iter(thin);
        Self { warnings, ..Self::new(corpus.view.clone(), corpus.statistics, settings) }
    }

    /// Ends an artifact with the corpus's vocabulary and this header.
    pub fn finish(&self, kind: &str, corpus: &Corpus, mut out: Writer) -> Result<()> {
        corpus.vocabulary.copy_to(&mut out)?;
        out.finish(kind, self)
    }
}

impl Frequencies {
    pub fn of(corpus: &Corpus) -> Result<Self> {
        let Vocabulary { counts, documents, .. } = &corpus.vocabulary;
        let counts = counts.load()?.to_vec();
        let documents = documents.load()?.to_vec();
        Ok(Self::Counted { statistics: corpus.statistics, counts, documents })
    }
}
