//! A table of results, in the format that its file's name asks for.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::parquet;
use super::target::{Target, Targets};
use crate::input::corpus::as_text;
use crate::input::spreadsheet::csv_cell;
use crate::report::table::Table;
use crate::run::error::{Error, Result};

pub struct TableFile {
    targets: Targets,
    write: fn(&Table, &mut Target) -> Result<()>,
}

impl TableFile {
    /// `artifact` is the file that the table comes from.
    pub fn new(path: &Path, artifact: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let write = match name.trim_end_matches(".gz").rsplit('.').next() {
            Some("csv" | "-") => csv,
            Some("parquet") => parquet::write_table,
            Some("json") => json,
            Some("jsonl") => json_lines,
            _ => {
                return Err(Error::usage("this name tells no format")
                    .file(path)
                    .remedy("end it in .csv, .parquet, .json or .jsonl"));
            }
        };
        Ok(Self { targets: Targets::new(path, artifact)?, write })
    }

    /// Returns the file, unless it is a stream.
    pub fn write(mut self, table: &Table) -> Result<Vec<PathBuf>> {
        self.targets.main(&mut |out| (self.write)(table, out))?;
        self.targets.finish()
    }
}

fn csv(table: &Table, out: &mut Target) -> Result<()> {
    out.write(Vec::from_iter(table.columns.iter().map(|name| csv_cell(name))).join(",") + "\n")?;
    table.rows.iter().try_for_each(|row| {
        out.write(
            Vec::from_iter(row.iter().map(|value| csv_cell(&as_text(value)))).join(",") + "\n",
        )
    })
}

fn json(table: &Table, out: &mut Target) -> Result<()> {
    out.write("[")?;
    for (index, record) in table.records().enumerate() {
        out.write(format!("{}\n{}", if index > 0 { "," } else { "" }, json!(record)))?;
    }
    out.write("\n]\n")
}

fn json_lines(table: &Table, out: &mut Target) -> Result<()> {
    table.records().try_for_each(|record| out.write(format!("{}\n", json!(record))))
}
