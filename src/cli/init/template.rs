//! The commented pipeline for surveyed files.

use std::fmt::Write;

use serde::Serialize;
use serde_json::json;

use super::survey::Survey;
use crate::input::corpus::Suggestion;
use crate::text::{Rules, View};
use crate::train::corpus::documents::Reading;

/// As a TOML value. A `${` in the user's text must not become a variable.
fn toml(value: impl Serialize) -> String {
    json!(value).to_string().replace("${", "$${").replace('\u{7f}', "\\u007f")
}

/// Two significant digits.
fn about(count: u64) -> indicatif::HumanCount {
    let unit = 10u64.pow(count.max(1).ilog10().saturating_sub(1));
    indicatif::HumanCount((count + unit / 2) / unit * unit)
}

/// `notes` are warnings about the language.
pub fn pipeline(surveys: &[Survey], reading: &Reading, notes: &[String]) -> String {
    let mut text = String::from(
        "# Save this as pipeline.toml, then run: semspace build pipeline.toml\n\
         # To see how a file is read: semspace tokens FILE | head\nseed = 1\n",
    );
    text.extend(notes.iter().map(|note| format!("# Warning: {note}\n")));
    for survey in surveys {
        write_corpus(&mut text, survey, reading).expect("a string takes any text");
    }
    let tokens: u64 = surveys.iter().map(|survey| survey.tokens).sum();
    let documents: u64 = surveys.iter().map(|survey| survey.documents).sum();
    // Each row has the most tokens that it suits, then `min_count`, `dim` and `topics`.
    // The last row is UNITOR's threshold for ukWaC's two billion tokens.
    let sizes = [
        (2_000, 1, 10, 3),
        (20_000, 2, 25, 10),
        (300_000, 2, 50, 20),
        (5_000_000, 5, 100, 50),
        (30_000_000, 5, 250, 100),
        (200_000_000, 10, 250, 300),
        (1_000_000_000, 50, 250, 300),
        (u64::MAX, 200, 250, 300),
    ];
    let (_, min_count, dim, topics) =
        sizes.into_iter().find(|size| tokens <= size.0).expect("the last size takes all");
    let lsa_dim = documents.clamp(1, dim);
    let topics = documents.clamp(2, topics);
    let corpus = toml(Vec::from_iter(surveys.iter().map(|survey| &survey.name)));
    text + &format!(
        r#"
# The sizes below suit about {} tokens. Delete the models that you do not need.
# With follow = true, a build on new text continues the current release: it is quick, and vectors and topics stay put.

# Words that share documents: for what a text is about.
[model.lsa]
kind = "lsa"
corpus = {corpus}
follow = true
min_count = {min_count}
dim = {lsa_dim}

# Words that share contexts: for similar words and similar sentences.
[model.words]
kind = "wordspace"
corpus = {corpus}
follow = true
min_count = {min_count}
dim = {dim}
# phrases = true # join pairs such as new_york
# precision = "int8" # under a third of the size

[model.topics]
kind = "lda"
corpus = {corpus}
follow = true
min_count = {min_count}
topics = {topics}
# extra_stop_words = ["chapter"] # beside the language's own, and those that are all over this corpus
# documents = true # publish each document's topics and text, for `topics --by`, `topics --docs` and `export`

# The best way to find documents and duplicates with `semspace similar`.
# It is off only because it publishes their texts, unless the corpus has excerpt = 0.
# [model.search]
# kind = "search"
# corpus = {corpus}
# follow = true
# models = ["student"] # finds more, with the next two tables

# [model.minilm]
# kind = "encoder"
# name = "sentence-transformers/all-MiniLM-L6-v2" # for English; a download of 90 MB

# [model.student]
# kind = "distilled"
# corpus = {corpus}
# follow = true
# teacher = "minilm"

# word2vec wants millions of tokens.
# [model.word2vec]
# kind = "word2vec"
# corpus = {corpus}
# follow = true
# min_count = {min_count}
# dim = {dim}

# For how alike two sentences are, from 0 to 5.
[scorer.best]
models = "words"
# train = "pairs.csv" # two texts and a score a row

# Do not publish if the corpus has shrunk.
# [[gate]]
# model = "words"
# metric = "tokens"
# max_drop = "5%"
"#,
        about(tokens)
    )
}

fn write_corpus(text: &mut String, survey: &Survey, reading: &Reading) -> std::fmt::Result {
    let tokens = about(survey.tokens);
    let documents = about(survey.documents);
    let options = &reading.options;
    writeln!(
        text,
        "\n# About {tokens} tokens in {documents} documents.\n[corpus.{}]",
        survey.name
    )?;
    writeln!(text, "files = {}", toml(&survey.files))?;
    match options.format {
        Some(format) => writeln!(text, "format = {}", toml(format))?,
        None => writeln!(text, "# format = {} # as detected", toml(survey.format))?,
    }
    match survey.document {
        Some(unit) => writeln!(
            text,
            "document = {} # line, sentence, block (between blank lines) or file",
            toml(unit)
        )?,
        None => {
            writeln!(text, "# document = \"sentence\" # the default is the format's own document")?
        }
    }
    match &survey.fields[..] {
        [] => {}
        _ if options.text.len() > 1 => writeln!(text, "text = {}", toml(&options.text))?,
        [field] => writeln!(text, "text = {}", toml(field))?,
        [field, others @ ..] => {
            writeln!(text, "text = {} # other fields with text: {}", toml(field), toml(others))?
        }
    }
    let Suggestion { id, keep, sheet } = &survey.suggestion;
    if let Some(sheet) = options.sheet.as_ref().or(sheet.as_ref()) {
        writeln!(text, "sheet = {} # one of the workbook's sheets", toml(sheet))?;
    }
    // Ids need a record to be the document.
    if let Some(id) = id.as_ref().filter(|_| survey.document.is_none()) {
        writeln!(text, "id = {} # names each record", toml(id))?;
    }
    // Kept fields are published, so that is left to the user.
    if !keep.is_empty() {
        writeln!(text, "# keep = {} # fields to publish with each document", toml(keep))?;
    }
    if !survey.fields.is_empty() {
        writeln!(text, "# where = [\"date >= 2026\"] # which records to take")?;
    }
    let View { tokenizer, cleaning, .. } = &reading.view;
    writeln!(text, "language = {}", toml(tokenizer.language))?;
    match tokenizer.language.stemmer() {
        Some(_) => writeln!(text, "{}stem = true", if tokenizer.stem { "" } else { "# " })?,
        None => writeln!(text, "# There is no stemmer for this language.")?,
    }
    if tokenizer.rules != Rules::Words {
        writeln!(text, "tokenizer = {}", toml(tokenizer.rules))?;
    }
    match cleaning.is_idle() {
        true => writeln!(text, "# clean = [\"html\", \"quotes\", \"addresses\"]")?,
        false => writeln!(
            text,
            "clean = {}\nclean_patterns = {}",
            toml(&cleaning.clean),
            toml(&cleaning.clean_patterns)
        )?,
    }
    match (&survey.member, options.members.is_empty()) {
        (_, false) => writeln!(text, "members = {}", toml(&options.members))?,
        (Some(member), _) => writeln!(
            text,
            "# members = [\"*\"] # globs that choose among members such as {}",
            toml(member)
        )?,
        (None, _) => {}
    }
    options.header.iter().try_for_each(|header| writeln!(text, "header = {header}"))?;
    options
        .encoding
        .iter()
        .try_for_each(|encoding| writeln!(text, "encoding = {}", toml(encoding)))?;
    if options.oversize != Default::default() {
        writeln!(text, "oversize = {}", toml(options.oversize))?;
    }
    if survey.is_tagged {
        writeln!(
            text,
            "# token = \"lemma::pos\" # or \"lemma\"\n# pos = [\"noun\", \"verb\", \"adjective\", \"adverb\"]"
        )?;
    } else {
        writeln!(
            text,
            "# annotator = \"english.ssm\" # with token = \"lemma::pos\", for lemmas and parts of speech"
        )?;
    }
    writeln!(text, "# passages = 200 # cut long documents into passages of about so many words")?;
    writeln!(text, "# deduplicate = true # drop documents that repeat an earlier one")
}
