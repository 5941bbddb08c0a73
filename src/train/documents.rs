//! Adds its documents to a finished model.

use serde::{Deserialize, Serialize};

use std::path::PathBuf;

use serde_json::{Value, json};

use super::inputs::{CorpusDocuments, Inputs};
use super::stage::{Descriptor, Stage};
use crate::math::span::{self, Span};
use crate::models::index::{Description, Document, Reason, id_mark, sketch};
use crate::models::{Artifact, Contents, Statistics, WordId, Words};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::store::{Container, Spool, Writer};
use crate::train::corpus::emptying::Marks;
use crate::train::corpus::records::{self, Id, Record};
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
        Descriptor { reads_records: true, ..Descriptor::new("documents", 2) }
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

/// A document that gets a row.
struct Entry {
    document: Document,
    has_tokens: bool,
}

/// Some rows, ready to be written.
#[derive(Default)]
struct Part {
    documents: Vec<u8>,
    ends: Vec<usize>,
    ids: Vec<u64>,
    tokens: Vec<u32>,
    positions: Vec<u64>,
    vectors: Vec<f32>,
    sketches: Vec<i8>,
    scales: Vec<f32>,
    without_vector: usize,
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
        per_worker: bytes_per_token * longest.unwrap_or(0) + 8 * longest_record(sources)?.max(MIB),
    })
}

fn longest_record(sources: &[CorpusDocuments]) -> Result<usize> {
    let mut files = sources.iter().flat_map(|source| &source.records);
    files.try_fold(1, |longest, file| Ok(file.summary()?.longest.max(longest)))
}

/// One for each document of the corpora, or None where it was left out.
fn entries(
    sources: &[CorpusDocuments],
) -> Result<impl Iterator<Item = Result<Option<Entry>>> + Send> {
    let marks = |path: &Option<PathBuf>| path.as_deref().map_or(Ok(Marks::default()), Marks::of);
    let marked = sources.iter().map(|it| Ok((it, marks(&it.selected)?, marks(&it.deduplicated)?)));
    let all = marked.collect::<Result<Vec<_>>>()?.into_iter().flat_map(
        |(source, left_out, duplicates)| {
            let mark = move |(at, record)| (record, left_out.has(at), duplicates.has(at));
            records::read(&source.records).enumerate().map(mark)
        },
    );
    Ok(all.enumerate().map(|(position, (record, is_left_out, is_duplicate))| {
        let Record { id, fields, text, has_tokens, is_filtered, is_bad } = record?;
        let reason =
            is_duplicate.then_some(Reason::Duplicate).or(is_bad.then_some(Reason::BadRecord));
        let document = Document { id: id.text(position).into(), fields, text, reason };
        Ok((!is_left_out && !is_filtered).then_some(Entry { document, has_tokens }))
    }))
}

/// `words` has the model's id for each of the corpus's. `texts` has the span's documents if they come from the shards.
fn embed(
    model: &Artifact,
    corpus: &Corpus,
    words: &[Option<WordId>],
    span: &Span,
    entries: Vec<Option<Entry>>,
    texts: Vec<String>,
) -> Result<Part> {
    let offsets = corpus.offsets.of(span)?;
    let tokens = corpus.tokens.window(span.items.clone())?;
    let mut part = Part::default();
    for ((range, position), entry) in span::ranges(&offsets).zip(span.rows.clone()).zip(entries) {
        let Some(Entry { mut document, has_tokens }) = entry else { continue };
        let own = &tokens[range.start - span.items.start..range.end - span.items.start];
        let (embedding, known) = match texts.get(position - span.rows.start) {
            Some(text) => model.embed_tokens(text)?,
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
        if let Contents::DocumentsByWords(_) = model.contents() {
            part.positions.push(position as u64);
            part.scales.push(embedding.inverse_length());
        } else {
            let sketch = sketch::of_document(
                embedding.values(),
                matches!(model.contents(), Contents::Topics(_)),
            );
            part.vectors.extend(embedding.values());
            part.sketches.extend(sketch.values);
            part.scales.extend([sketch.scale, sketch.error]);
        }
        let otherwise = if has_tokens { Reason::NoKnownWord } else { Reason::Empty };
        document.reason = (known == 0).then(|| document.reason.unwrap_or(otherwise));
        serde_json::to_writer(&mut part.documents, &document).expect("a document is plain data");
        part.ends.push(part.documents.len());
        part.ids.push(id_mark(&document.id));
        part.tokens.push(known.min(u32::MAX as usize) as u32);
        part.without_vector += usize::from(known == 0);
    }
    Ok(part)
}

fn write(run: &Run, corpus: &Corpus, inputs: &Inputs, mut out: Writer) -> Result<()> {
    let sources = &inputs.documents;
    let model = Artifact::open(&inputs.previous)?;
    let documents = corpus.offsets.len() - 1;
    if documents > u32::MAX as usize {
        return Err(Error::usage("a model holds at most 4 billion documents")
            .remedy("leave `documents` out"));
    }
    let workers = run.workers(need(corpus, inputs)?, "to embed the documents")?;
    let words = (0..corpus.vocabulary.len() as u32)
        .map(|id| model.key_id(corpus.vocabulary.word(WordId(id))?));
    let words: Vec<_> = words.collect::<Result<_>>()?;
    out.copy_all(&model.file, |_| true)?;

    let mut entries = entries(sources)?;
    let scratch = &run.scratch;
    let rows = (MIB / longest_record(sources)?.max(model.dimensions().min(4096))).clamp(1, 256);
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
    let mut texts = Spool::new(scratch);
    let mut offsets = Spool::new(scratch);
    let mut tokens = Spool::new(scratch);
    let mut positions = Spool::new(scratch);
    let mut sketches = Spool::new(scratch);
    let mut scales = Spool::new(scratch);
    let mut ids = Vec::with_capacity(documents);
    let mut without_vector = 0;
    run.progress.step("embedding", corpus.tokens.len() as u64, Measure::Tokens);
    offsets.push(0)?;
    out.begin::<f32>("index_vectors")?;
    let map = |_: &mut (), (span, entries, texts): (&Span, _, _)| {
        embed(&model, corpus, &words, span, entries, texts)
            .inspect(|_| run.progress.advance(span.items.len() as u64))
    };
    run.ordered(
        workers,
        work,
        || Ok(()),
        map,
        |part| {
            part.ends.iter().try_for_each(|end| offsets.push((texts.len() + end) as u64))?;
            part.ids.iter().for_each(|mark| ids.push(mark | ids.len() as u64));
            without_vector += part.without_vector;
            texts.extend(&part.documents)?;
            tokens.extend(&part.tokens)?;
            positions.extend(&part.positions)?;
            sketches.extend(&part.sketches)?;
            scales.extend(&part.scales)?;
            out.append(&part.vectors)
        },
    )?;
    ids.sort_unstable();
    out.spooled("index_sketches", sketches)?;
    out.spooled("index_scales", scales)?;
    out.spooled("index_positions", positions)?;
    out.spooled("index_tokens", tokens)?;
    out.spooled("index_documents", texts)?;
    out.spooled("index_offsets", offsets)?;
    out.section("index_ids", &ids)?;
    let description = describe(sources)?;
    let mut header = model.header.clone();
    out.json("index", &description)?;

    let first =
        sources.iter().flat_map(|source| records::read(&source.records)).next().transpose()?;
    if !description.text_fields.is_empty() && first.is_some_and(|record| record.id == Id::Position)
    {
        header.warnings.push("its documents' ids are their positions from 1; `id` in the corpus's table names a field instead".into());
    }
    header.settings["documents"] = json!(true);
    header.metrics["documents"] = json!({ "rows": ids.len(), "without_vector": without_vector });
    out.finish(model.kind(), &header)
}

fn describe(sources: &[CorpusDocuments]) -> Result<Description> {
    let mut description = Description {
        excerpt: sources.iter().map(|it| it.excerpt).min().unwrap_or(0),
        ..Description::default()
    };
    let add = |all: &mut Vec<String>, names: &[String]| {
        names.iter().for_each(|name| all.extend((!all.contains(name)).then(|| name.clone())));
    };
    for source in sources {
        add(&mut description.fields, &source.labelling.keep);
        add(&mut description.id_fields, source.labelling.id.as_slice());
        for file in &source.records {
            add(&mut description.text_fields, &file.summary()?.text_fields);
        }
    }
    Ok(description)
}
