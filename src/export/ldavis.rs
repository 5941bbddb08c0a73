//! The arguments of `pyLDAvis.prepare`, as one JSON object.
//!
//! pyLDAvis uses documents only to add up each topic's tokens. The model has those sums, so the
//! whole corpus stands as one document, and the picture is exact.

use serde_json::json;

use super::Report;
use super::target::Targets;
use crate::models::lda::Topics;
use crate::models::{Artifact, WordId};
use crate::run::error::Result;

pub fn write(model: &Artifact, topics: &Topics, targets: &mut Targets) -> Result<Report> {
    let rows = topics.totals.len();
    let columns = model.vocabulary.len();
    let tokens: u64 = topics.totals.iter().sum();
    let shares = Vec::from_iter(topics.totals.iter().map(|&total| total as f64 / tokens as f64));
    let spellings = model.spellings()?;
    let words = (0..columns as u32).map(|id| spellings.of(WordId(id), &model.vocabulary));
    let others = [
        ("doc_topic_dists", json!([shares])),
        ("doc_lengths", json!([tokens])),
        ("vocab", json!(words.collect::<Result<Vec<_>>>()?)),
        ("term_frequency", json!(topics.word_counts()?)),
    ];
    targets.main(&mut |out| {
        out.write("{\"topic_term_dists\": [\n")?;
        for topic in 0..rows {
            out.write(json!(topics.distribution(topic)?).to_string())?;
            out.write(if topic + 1 < rows { ",\n" } else { "\n]" })?;
        }
        for (name, value) in &others {
            out.write(format!(",\n\"{name}\": {value}"))?;
        }
        out.write("}\n")
    })?;
    Ok(Report { rows, columns, ..Report::default() })
}
