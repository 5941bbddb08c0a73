//! The corpus keys as flags, for the commands that read documents.

use std::path::{Path, PathBuf};

use crate::input::corpus::{Format, Labelling, Options, Oversize};
use crate::input::encoding;
use crate::input::files::{self, Found};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Ledger, MAX_BAD_SHARE};
use crate::text::cleaning::Cleaning;
use crate::text::{Language, Rules, Tokenizer, View};
use crate::train::corpus::documents::{Reading, Unit};
use crate::train::corpus::transcript::{Piece, Transcriber};

type ReadFiles<'a> = dyn FnMut(&Run, &[Found]) -> Result<Ledger> + Send + 'a;

#[derive(clap::Args)]
pub struct Input {
    /// Files, archives, folders or globs, compressed or not; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// What counts as a document [default: the format's own, else line]
    #[arg(long, value_name = "UNIT")]
    document: Option<Unit>,
    /// The files' format [default: detected]
    #[arg(long)]
    format: Option<Format>,
    /// Such as latin1 or shift_jis [default: what a file declares, else UTF-8]
    #[arg(long, value_name = "NAME", value_parser = encoding::name_of)]
    encoding: Option<String>,
    /// The field or column that holds the text; may be repeated [default: detected]
    #[arg(long, value_name = "FIELD")]
    text: Vec<String>,
    /// Whether the first row of a table names its columns [default: detected]
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// The name or the number of a workbook's sheet [default: the only one in use]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Read only these members of an archive; may be repeated
    #[arg(long, value_name = "GLOB")]
    members: Vec<String>,
    /// What to do with a token or markup past its limit
    #[arg(long, value_name = "ACTION", default_value = "refuse")]
    oversize: Oversize,
    /// Fail if a larger share of the records is bad
    #[arg(long, value_name = "SHARE", default_value_t = MAX_BAD_SHARE)]
    max_bad_share: f64,
}

/// The keys that say how text becomes tokens.
#[derive(clap::Args)]
pub struct Spelling {
    /// How the text is cut into tokens
    #[arg(long, value_name = "KIND", default_value = "words")]
    tokenizer: Rules,
    /// The text's language, by its code in ISO 639-1 [default: en; `init` detects it]
    #[arg(long, value_name = "CODE")]
    pub language: Option<Language>,
    /// Cut words to their Snowball stems
    #[arg(long)]
    stem: bool,
    #[command(flatten)]
    cleaning: Cleaning,
}

impl Spelling {
    pub fn view(&self, lowercase: bool) -> Result<View> {
        let tokenizer = Tokenizer {
            lowercase,
            language: self.language.unwrap_or_default(),
            stem: self.stem,
            rules: self.tokenizer,
        };
        tokenizer.check()?;
        Ok(View { tokenizer, cleaning: self.cleaning.clone(), ..View::default() })
    }
}

impl Input {
    pub fn reading(&self, view: View, labelling: &Labelling) -> Reading {
        let options = Options {
            format: self.format,
            header: self.header,
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            text: self.text.clone(),
            members: self.members.clone(),
            oversize: self.oversize,
            labelling: labelling.clone(),
            ..Options::default()
        };
        Reading { document: self.document, options, view, ..Reading::default() }
    }

    /// Reads the files, and gives `take` the pieces of their documents in order.
    pub fn read(
        &self,
        transcriber: Transcriber,
        take: &mut (dyn FnMut(Piece) -> Result<()> + Send),
    ) -> Result<()> {
        let conditions = &transcriber.reading.options.labelling.conditions;
        self.with_files(&mut |run, files| {
            let ledger = transcriber.read(run, files, &mut *take)?;
            ledger.check_fields(|name| conditions.iter().any(|it| it.field == name))?;
            Ok(ledger)
        })
    }

    /// Has `read` go through the files, and then checks and logs the ledger that it returns.
    pub fn with_files(&self, read: &mut ReadFiles) -> Result<()> {
        let mut found = Vec::new();
        for pattern in &self.files {
            found.extend(files::expand(Path::new(""), pattern)?);
        }
        let run = Run::outside_a_build();
        let ledger = run.install(|| read(&run, &found))?;
        ledger.check_records(self.max_bad_share)?;
        // Each line of standard input has had an answer of its own, so its losses do not fail the command.
        if self.files != [Path::new("-")] {
            ledger.check_losses(self.max_bad_share)?;
        }
        super::output::log_remarks(&ledger);
        Ok(())
    }
}
