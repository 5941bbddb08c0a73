//! Adds its documents to a finished model.

pub mod entries;
pub mod passages;
pub mod rows;
pub mod tokenizing;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::entries::{Entry, entries, longest_record};
use self::rows::{RowWriter, Rows};
use super::inputs::Inputs;
use super::stage::{Descriptor, Records, Stage};
use crate::math::span::{self, Span};
use crate::models::{Artifact, Contents, Embedded, Statistics, WordId, Words};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::store::{Container, Writer};
use crate::train::corpus::{Corpus, texts};

/// A unit of work has at most this many tokens, unless one document has more.
const SPAN: usize = 1 << 16;

/// The stage after a model's artifact, which copies that and adds a row for each document. If the model has vectors
/// for the rare words that its corpus lacks, the stage is given the shards too, and takes the tokens from those.
#[derive(Serialize, Deserialize)]
pub struct AddDocuments;

#[typetag::serde]
impl Stage for AddDocuments {
    fn descriptor(&self) -> Descriptor {
        Descriptor { records: Some(Records::Excerpts), ..Descriptor::new("documents", 2) }
    }

    fn settings(&self) -> Value {
        json!({})
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        need(&inputs.corpus()?, inputs)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        write(run, &inputs.corpus()?, inputs, out)
    }
}

/// The model may not be built yet.
fn need(corpus: &Corpus, inputs: &Inputs) -> Result<Need> {
    let Inputs { previous: model, documents: sources, shards, .. } = inputs;
    let Statistics { tokens_read, tokens_kept, .. } = corpus.statistics;
    let bytes_per_token =
        if shards.is_empty() { 32 } else { 64 * tokens_read.div_ceil(tokens_kept) as usize };
    let is_mapped = |name: &str| !["cells", "row_offsets"].contains(&name);
    let mapped = Container::open(model).map_or(Ok(0), |file| file.bytes_of(is_mapped))?;
    let longest = corpus.offsets.spans(usize::MAX, SPAN)?.iter().map(|span| span.items.len()).max();
    Ok(Need {
        fixed: mapped + 9 * corpus.offsets.len() + 8 * corpus.vocabulary.len() + 12 * MIB,
        per_worker: bytes_per_token * longest.unwrap_or(0) + 8 * longest_record(sources).max(MIB),
    })
}

/// `words` has the model's id for each of the corpus's. `texts` has the span's documents if they come from the shards.
fn embed(
    model: &Artifact,
    corpus: &Corpus,
    words: &[Option<WordId>],
    span: &Span,
    entries: Vec<Option<Entry>>,
    texts: Vec<String>,
) -> Result<Rows> {
    let offsets = corpus.offsets.of(span)?;
    let tokens = corpus.tokens.window(span.items.clone())?;
    let mut part = Rows::default();
    for ((range, position), entry) in span::ranges(&offsets).zip(span.rows.clone()).zip(entries) {
        let Some(entry) = entry else { continue };
        let own = &tokens[range.start - span.items.start..range.end - span.items.start];
        let Embedded { embedding, known, .. } = match texts.get(position - span.rows.start) {
            Some(text) => model.embed_transcripts(&[text])?.remove(0),
            None => {
                let mut text = Words::default();
                for word in own.iter().map(|token| token.word()) {
                    let id = words[word.index()];
                    let spelling = if id.is_some() { "" } else { corpus.vocabulary.word(word)? };
                    text.add(id, || spelling);
                }
                model.embed_words(&text)?
            }
        };
        match model.contents() {
            Contents::DocumentsByWords(_) => part.add_sparse(position, embedding.inverse_length()),
            contents => part.add_dense(embedding.values(), matches!(contents, Contents::Topics(_))),
        }
        part.add(entry, known);
    }
    Ok(part)
}

fn write(run: &Run, corpus: &Corpus, inputs: &Inputs, mut out: Writer) -> Result<()> {
    let sources = &inputs.documents;
    let model = Artifact::open(&inputs.previous)?;
    let workers = run.workers(need(corpus, inputs)?, "to embed the documents")?;
    let words = (0..corpus.vocabulary.len() as u32)
        .map(|id| model.key_id(corpus.vocabulary.word(WordId(id))?));
    let words: Vec<_> = words.collect::<Result<_>>()?;
    out.copy_all(&model.file, |_| true)?;

    let mut entries = entries(sources)?;
    let rows = (MIB / longest_record(sources).max(model.dimensions().min(4096))).clamp(1, 256);
    let spans = corpus.offsets.spans(rows, SPAN)?;
    let mut whole_texts = texts::read(&inputs.shards);
    let work = spans.iter().map(|span| {
        match entries.by_ref().take(span.rows.len()).collect::<Result<Vec<_>>>()? {
            own if own.len() == span.rows.len() => Ok((
                span,
                own,
                whole_texts.by_ref().take(span.rows.len()).collect::<Result<Vec<_>>>()?,
            )),
            _ => Err(Error::damaged(&corpus.path, "it has more documents than there are records")),
        }
    });
    let mut writer = RowWriter::new(&mut out, corpus.offsets.len() - 1, &run.scratch)?;
    run.progress.step("embedding", corpus.tokens.len() as u64, Measure::Tokens);
    let map = |_: &mut (), (span, entries, texts): (&Span, _, _)| {
        embed(&model, corpus, &words, span, entries, texts)
            .inspect(|_| run.progress.advance(span.items.len() as u64))
    };
    run.ordered(workers, work, || Ok(()), map, |rows| writer.append(&rows))?;
    let mut header = model.header.clone();
    writer.finish(sources, &mut header)?;
    out.finish(model.kind(), &header)
}
