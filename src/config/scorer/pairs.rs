//! A scorer's keys for its training and test pairs.

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use crate::config::field::{NameOrNumber, Text};
use crate::config::files::encoding_name;
use crate::config::keys::PATH;
use crate::config::table::Table;
use crate::input::pairs::Choices;
use crate::run::error::Result;
use crate::train::scorer::Labels;

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PairKeys {
    /// Files, folders or globs of the [scored pairs](commands.md#evaluation) that it learns from. Each file is
    /// a *set*.
    #[schemars(extend("format" = PATH))]
    pub train: Vec<Text>,
    /// Scored pairs that it is measured on, for the manifest and the report.
    #[schemars(extend("format" = PATH))]
    pub test: Vec<Text>,
    /// The columns of the two texts and the score in all its tables, as in
    /// `["question1", "question2", "is_duplicate"]`.
    ///
    /// Default: detected
    columns: Option<Vec<NameOrNumber>>,
    /// Whether the first row of its tables names their columns.
    ///
    /// Default: detected
    header: Option<bool>,
    /// The name or the number of the sheet in its workbooks.
    ///
    /// Default: the only one in use
    sheet: Option<NameOrNumber>,
    /// The label of the encoding of its files of pairs, such as `latin1`.
    ///
    /// Default: UTF-8
    encoding: Option<Text>,
    /// The training scores that become 0 and 5. Distances take `[5, 0]`. `yes` is 1, and `no` is 0.
    ///
    /// Default: `[0, 5]`, or `[0, 1]` if no score is above 1
    gold_range: Option<Vec<f64>>,
    /// It trains on a seeded sample of at most this many pairs, with a warning. An SVR's time grows with their
    /// square.
    #[default = 30_000]
    #[schemars(range(min = 10))]
    max_pairs: usize,
}

impl PairKeys {
    pub fn labels(&self, table: &Table, seed: u64) -> Result<Labels> {
        let columns = self.columns.as_ref().map(|names| {
            let joined = Vec::from_iter(names.iter().map(ToString::to_string)).join(",");
            joined.parse().map_err(|problem| table.error_at("columns", problem))
        });
        let gold_range = match self.gold_range.as_deref() {
            None => None,
            Some(&[low, high]) if (1e-9..=2e9).contains(&(high - low).abs()) => Some([low, high]),
            Some(_) => {
                let remedy = "give the scores of unrelated and of equal texts, as in [1, 10]";
                return Err(table.error_at("gold_range", "this is no range").remedy(remedy));
            }
        };
        let choices = Choices {
            columns: columns.transpose()?,
            header: self.header,
            sheet: self.sheet.as_ref().map(ToString::to_string),
            encoding: encoding_name(self.encoding.as_ref())?,
        };
        Ok(Labels { choices, gold_range, max_pairs: self.max_pairs, seed })
    }
}
