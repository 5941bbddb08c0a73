//! A corpus's keys for the fields that its records do not have themselves.

use schemars::JsonSchema;
use serde::Deserialize;

use super::field::{NameOrNumber, Text};
use super::files::{FileEntry, encoding_name};
use super::keys::PATH;
use super::table::Table;
use crate::input::corpus::{Condition, Labelling};
use crate::run::error::Result;
use crate::train::cache::Input;
use crate::train::corpus::joining::{Columns, Joining};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JoinKeys {
    /// A [table of fields](documents.md#fields-from-elsewhere) to keep, with a row for each id or file name, as in
    /// `{ file = "speeches.csv", key = "file", fields = ["year", "party"] }`.
    metadata: Option<MetadataKeys>,
    /// A pattern that takes fields to keep from the end of each file's path, such as `"{party}/{year}-*.txt"`.
    path_fields: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
struct MetadataKeys {
    /// The table, in any format of records.
    #[schemars(example = &"speeches.csv", extend("format" = PATH))]
    file: Text,
    /// Its column of ids or of file names.
    ///
    /// Default: the corpus's `id`, else `id`
    key: Option<NameOrNumber>,
    /// Its columns to keep.
    #[schemars(example = ["year"])]
    fields: Vec<NameOrNumber>,
    /// The label of its encoding.
    encoding: Option<Text>,
    /// The name of its sheet, or that sheet's number from 1.
    sheet: Option<NameOrNumber>,
}

/// Where a corpus's further fields come from.
pub struct JoinedFields {
    pub joining: Joining,
    pub table: Option<Input>,
}

impl JoinKeys {
    /// Takes what concerns the joined fields out of `labelling`, since the records lack those.
    pub fn fields(self, labelling: &mut Labelling, table: &Table) -> Result<Option<JoinedFields>> {
        let mut joined = JoinedFields { joining: Joining::default(), table: None };
        let joining = &mut joined.joining;
        joining.pattern = self.path_fields.as_ref().map(Text::parse).transpose()?;
        if let Some(MetadataKeys { file, key, fields, encoding, sheet }) = self.metadata {
            if fields.is_empty() {
                return Err(table
                    .error_at("metadata", "`fields` is empty")
                    .remedy("name the columns to keep"));
            }
            joined.table = Some(FileEntry::Pattern(file).one_file()?);
            joining.columns = Some(Columns {
                key: key.map(|it| it.to_string()).or(labelling.id.clone()).unwrap_or("id".into()),
                fields: fields.iter().map(ToString::to_string).collect(),
                encoding: encoding_name(encoding.as_ref())?,
                sheet: sheet.as_ref().map(ToString::to_string),
            });
        }
        let names = Vec::from_iter(joining.names().cloned());
        if let Some((_, name)) =
            names.iter().enumerate().find(|(at, name)| names[..*at].contains(name))
        {
            let error =
                table.error_at("metadata", format_args!("the field `{name}` is named twice"));
            return Err(error.remedy("take it from one place"));
        }
        labelling.keep.retain(|name| !names.contains(name));
        let is_joined = |condition: &mut Condition| names.contains(&condition.field);
        joining.conditions = labelling.conditions.extract_if(.., is_joined).collect();
        joining.notation = labelling.notation.clone();
        Ok((!names.is_empty()).then_some(joined))
    }
}
