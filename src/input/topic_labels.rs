//! The user's labels for topics: a table such as `semspace topics --output` writes, or a number and a label a line.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::named_values::{Fields, Records};
use super::spreadsheet::is_formula;
use crate::run::error::{Error, Result};

const TOPIC: &[&str] = &["topic", "number", "id"];
const LABEL: &[&str] = &["label", "name"];
/// What may stand between a number and its label.
const BETWEEN: [char; 4] = [' ', '\t', ',', ';'];
const OTHER_TABLES: [&str; 6] = ["xlsx", "xls", "ods", "parquet", "json", "jsonl"];
const FIELDS: Fields<2> = Fields {
    names: [TOPIC, LABEL],
    usual_columns: |_| None,
    remedy: "give a topic's number and its label on each line, or fill in the table that `semspace topics --output FILE.csv` writes",
};

#[derive(Clone, Serialize, Deserialize)]
pub struct TopicLabel {
    pub topic: Option<usize>,
    pub label: String,
    /// The topic's first words when it was labelled, in lower case, if the file has them.
    pub words: Vec<String>,
}

/// The rows that have a label.
pub fn read(path: &Path) -> Result<Vec<TopicLabel>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if OTHER_TABLES.iter().any(|other| extension == *other) {
        let error = Error::data("labels are read only from CSV or plain text").file(path);
        return Err(error.remedy("save this table as CSV in UTF-8"));
    }
    let mut records = Records::new(Lines::open(path)?, &FIELDS)?;
    let mut labels = Vec::<TopicLabel>::new();
    let mut header = None;
    while let Some(cells) = records.cells()? {
        let column = |names: &[&str]| {
            let is_named = |cell: &String| names.contains(&&*cell.trim().to_lowercase());
            cells.iter().position(is_named)
        };
        let names = [TOPIC, LABEL, &["words"]].map(column);
        if header.is_none() && names.iter().flatten().count() > 1 && names[1].is_some() {
            header = Some(names);
            continue;
        }
        let cell =
            |column: Option<usize>| column.and_then(|at| cells.get(at)).map_or("", |it| it.trim());
        let line = cells.join(&records.separator.to_string());
        let (topic, label, words) = match header {
            Some([topic, label, words]) => (cell(topic), cell(label), cell(words)),
            None => {
                let (topic, label) = line.trim().split_once(BETWEEN).unwrap_or((line.trim(), ""));
                (topic, without_marks(label), "")
            }
        };
        let error = |problem: String| records.lines.error(problem).remedy(FIELDS.remedy);
        let number = topic.trim_start_matches("topic_").trim_end_matches(".0");
        let number = number.trim_end_matches([':', '.']).parse().ok();
        let label = unguarded(label.trim()).to_owned();
        let words = unguarded(words).split(BETWEEN).filter(|word| !word.is_empty());
        let words = Vec::from_iter(words.map(str::to_lowercase));
        if number.is_none() && (words.is_empty() || !topic.is_empty()) {
            return Err(error(format!("`{topic}` is not the number of a topic")));
        } else if label.is_empty() {
            continue;
        } else if words.is_empty() && labels.iter().any(|earlier| earlier.topic == number) {
            return Err(error(format!("topic {topic} has a label already")));
        }
        labels.push(TopicLabel { topic: number, label, words });
    }
    Ok(labels)
}

/// A cell without the `'` that kept a spreadsheet from taking it for a formula.
fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

/// The label in what follows a number, as in `0 - Trade` or `0 = "Trade"`.
fn without_marks(rest: &str) -> &str {
    let rest = rest.trim_matches(BETWEEN);
    let rest = ["- ", "– ", "= ", ": "].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest);
    rest.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_as_people_type_them() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("labels.txt");
        for between in [" ", ",", ", ", "\t", ";", ": ", ". ", " - ", " = "] {
            std::fs::write(&path, format!("0{between}Foreign policy\n12{between}War, peace\n"))
                .unwrap();
            let labels =
                Vec::from_iter(read(&path).unwrap().into_iter().map(|it| (it.topic, it.label)));
            let expected = [(Some(0), "Foreign policy".into()), (Some(12), "War, peace".into())];
            assert_eq!(labels, expected, "{between:?}");
        }
        std::fs::write(&path, "Label,Words\nTrade,\"Growth, Market;tariff\"\n").unwrap();
        assert_eq!(read(&path).unwrap()[0].words, ["growth", "market", "tariff"]);
    }
}
