//! Whether a model goes on from its parent, or is trained afresh.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::models::Header;
use crate::models::vocabulary::Vocabulary;
use crate::run::error::Result;

/// With more [`drift`] than this, a model is trained afresh.
const MAX_DRIFT: f64 = 0.2;
const AFRESH: &str = "it was trained afresh, since";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Course {
    drift: f64,
    /// It ends the sentence that [`AFRESH`] starts.
    why_afresh: Option<String>,
}

/// The share of a corpus's tokens that would have to be other words for it to have the words' earlier shares: their
/// total variation distance. `earlier` has the earlier count of each of its words, out of so many `tokens`.
pub fn drift(vocabulary: &Vocabulary, earlier: &[u64], tokens: u64) -> Result<f64> {
    let counts = vocabulary.counts.load()?;
    let own_tokens = counts.iter().sum::<u64>() as f64;
    let shared = |(&now, &before): (&u64, &u64)| {
        (now as f64 / own_tokens).min(before as f64 / tokens.max(1) as f64)
    };
    Ok((1.0 - counts.iter().zip(earlier).map(shared).sum::<f64>()).max(0.0))
}

impl Course {
    /// `changed` is a setting that differs from the parent's.
    pub fn new(changed: Option<&str>, drift: f64) -> Self {
        let of_setting = changed.map(|key| format!("`{key}` has changed"));
        let of_drift = (drift > MAX_DRIFT)
            .then(|| format!("its text has a drift of {drift:.3}, which is above {MAX_DRIFT}"));
        Self { drift, why_afresh: of_setting.or(of_drift) }
    }

    /// The same, but trained afresh in any case.
    pub fn afresh(self, why: &str) -> Self {
        Self { why_afresh: self.why_afresh.or(Some(why.into())), ..self }
    }

    pub fn goes_on(&self) -> bool {
        self.why_afresh.is_none()
    }

    pub fn enter(&self, header: &mut Header) {
        header.metrics["continued"] = json!(self.goes_on());
        header.metrics["drift"] = json!(self.drift);
        let warning = |why| format!("{AFRESH} {why}, and then aligned to its parent");
        header.warnings.extend(self.why_afresh.as_ref().map(warning));
    }

    /// Copies what [`Self::enter`] has entered, if it has.
    pub fn copy(from: &Header, to: &mut Header) {
        for key in ["continued", "drift"].into_iter().filter(|key| !from.metrics[key].is_null()) {
            to.metrics[key] = from.metrics[key].clone();
        }
        to.warnings.extend(from.warnings.iter().filter(|it| it.starts_with(AFRESH)).cloned());
    }
}
