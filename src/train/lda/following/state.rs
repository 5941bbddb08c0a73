//! What a chain leaves in the cache for the next one: each token with its topic, the held-out documents, and a
//! [`Baseline`].
//!
//! A document is known again by its words, wherever it then stands. Only the words of both vocabularies count, so it is
//! the same document when one of its words has come to be kept or pruned.

use std::path::Path;

use crate::models::WordId;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::random::mix;
use crate::store::{Container, Parts, Scratch, Spool, Writer};
use crate::train::corpus::Corpus;
use crate::train::follow::Parent;
use crate::train::lda::chain::Chain;
use crate::train::lda::plan::{self, FIRST, Role};
use crate::train::lda::settings::Settings;

/// The number of the part that has the state.
pub const PART: usize = 1;
/// Set beside [`FIRST`] where a piece goes on with the document of the piece before.
const GOES_ON: u32 = 1 << 30;
const SCAN_TOKENS: usize = 1 << 16;

/// Whether the output of a `gibbs` stage has a state. Only that of a following model has.
pub fn is_in(entry: &Path) -> bool {
    Parts::of(entry).path(PART).exists()
}

/// `entry` is the output of the parent's `gibbs` stage.
pub fn open(entry: &Path) -> Result<Container> {
    Parts::of(entry).open(PART)
}

/// `numbers` has the number that each of the chain's topics is published under.
pub fn write(
    run: &Run,
    (corpus, settings): (&Corpus, &Settings),
    chain: &mut Chain,
    numbers: &[u16],
    baseline: &Baseline,
    mut out: Writer,
) -> Result<()> {
    let mut topics = Spool::new(&run.scratch);
    let mut last_long = None;
    out.begin::<u32>("words")?;
    chain.for_each_task(|long, words, own| {
        let goes_on = long.is_some() && std::mem::replace(&mut last_long, long) == long;
        out.append(&[words[0] | if goes_on { GOES_ON } else { 0 }])?;
        out.append(&words[1..])?;
        topics.extend(&Vec::from_iter(own.iter().map(|&topic| numbers[usize::from(topic)])))
    })?;
    out.spooled("topics", topics)?;
    out.begin::<u32>("held_out")?;
    let mut marker = Marker::new(corpus.vocabulary.len());
    plan::for_each_document(run, corpus, |document, mapped| {
        if plan::role(settings, &document) != Role::HeldOut {
            return Ok(());
        }
        let mut words = Vec::new();
        corpus.read_through(mapped, document, |tokens| {
            words.extend(
                tokens.iter().map(|token| token.word().0).filter(|&word| marker.add(word, false)),
            );
        })?;
        marker.finish();
        words[0] |= FIRST;
        out.append(&words)
    })?;
    out.section("counts", &baseline.counts)?;
    out.section("homes", &baseline.homes)?;
    out.finish("chain", &baseline.tokens)
}

/// How common the words were when the model was last trained afresh.
pub struct Baseline {
    /// By their ids in the present corpus.
    pub counts: Vec<u64>,
    /// Those of the words that have gone are among them.
    pub tokens: u64,
    /// The topics that have made room for new subjects since then.
    pub homes: Vec<u16>,
}

impl Baseline {
    pub fn of(corpus: &Corpus) -> Result<Self> {
        Ok(Self {
            counts: corpus.vocabulary.counts.load()?.to_vec(),
            tokens: corpus.statistics.tokens_kept,
            homes: Vec::new(),
        })
    }

    /// That of the parent's chain, and without one the parent's own counts. `ids` are the parent's.
    pub fn inherited(
        parent: &Parent,
        chain: Option<&Container>,
        ids: &[Option<WordId>],
    ) -> Result<Self> {
        let Some(chain) = chain else {
            return Ok(Self {
                counts: parent.counts(ids)?,
                tokens: parent.header.corpus.tokens_kept,
                homes: Vec::new(),
            });
        };
        let all = chain.sized::<u64>("counts", parent.vocabulary.len())?.load()?;
        let counts = ids.iter().map(|id| id.map_or(0, |id| all[id.index()])).collect();
        Ok(Self { counts, tokens: chain.meta()?, homes: chain.section("homes")?.load()?.to_vec() })
    }
}

/// Hashes the set of a document's words.
pub struct Marker {
    /// For each word, the last document that had it, from 1.
    seen_in: Vec<u64>,
    document: u64,
    mark: u64,
}

impl Marker {
    pub fn new(words: usize) -> Self {
        Self { seen_in: vec![0; words], document: 1, mark: 0 }
    }

    /// A word goes into the mark only if it `counts`. Says whether this is the word's first token in the document.
    #[inline]
    pub fn add(&mut self, word: u32, counts: bool) -> bool {
        let is_first =
            std::mem::replace(&mut self.seen_in[word as usize], self.document) != self.document;
        self.mark = self.mark.wrapping_add(if is_first && counts { mix(word.into()) } else { 0 });
        is_first
    }

    /// Ends a document. One without a word has the mark 0.
    pub fn finish(&mut self) -> u64 {
        self.document += 1;
        std::mem::take(&mut self.mark)
    }
}

struct Document {
    mark: u64,
    first_piece: u32,
    /// One that was held out has none.
    pieces: u32,
}

/// The parent's chain, in the present corpus's word ids.
pub struct EarlierChain {
    /// In the order of their marks.
    documents: Vec<Document>,
    /// Where each piece starts in `tokens`, and the end.
    starts: Vec<usize>,
    /// Each token's word and topic.
    tokens: Scratch<[u32; 2]>,
}

impl EarlierChain {
    /// `ids` has the parent's id for each of the corpus's words.
    pub fn index(
        run: &Run,
        file: &Container,
        parent: &Parent,
        ids: &[Option<WordId>],
    ) -> Result<Self> {
        let mut own_ids = vec![None; parent.vocabulary.len()];
        for (own, id) in (0..).zip(ids).filter_map(|(own, id)| Some((own, (*id)?))) {
            own_ids[id.index()] = Some(own);
        }
        let words = file.section::<u32>("words")?;
        let topics = file.sized::<u16>("topics", words.len())?;
        let room = parent.header.corpus.documents as usize + 1;
        let mut chain = Self {
            documents: Vec::with_capacity(room),
            starts: Vec::with_capacity(room),
            tokens: Scratch::create(&run.scratch)?,
        };
        let mut marker = Marker::new(ids.len());
        let end_document = |marker: &mut Marker, documents: &mut Vec<Document>| {
            documents.last_mut().into_iter().for_each(|last| last.mark = marker.finish());
        };
        let mut written = 0;
        for first in (0..words.len()).step_by(SCAN_TOKENS) {
            run.check()?;
            let range = first..words.len().min(first + SCAN_TOKENS);
            let mut kept = Vec::with_capacity(range.len());
            for (&word, &topic) in
                words.window(range.clone())?.iter().zip(topics.window(range)?.iter())
            {
                if word & (FIRST | GOES_ON) == FIRST {
                    end_document(&mut marker, &mut chain.documents);
                    chain.documents.push(Document {
                        mark: 0,
                        first_piece: chain.starts.len() as u32,
                        pieces: 0,
                    });
                }
                if word & FIRST != 0 {
                    chain.starts.push(written + kept.len());
                    chain.documents.last_mut().into_iter().for_each(|last| last.pieces += 1);
                }
                if let Some(&Some(own)) = own_ids.get((word & !(FIRST | GOES_ON)) as usize) {
                    marker.add(own, true);
                    kept.push([own, topic.into()]);
                }
            }
            chain.tokens.write(written, &kept)?;
            written += kept.len();
        }
        chain.starts.push(written);
        let held_out = file.section::<u32>("held_out")?;
        held_out.scan(0..held_out.len(), |words| {
            for &word in words {
                if word & FIRST != 0 {
                    end_document(&mut marker, &mut chain.documents);
                    chain.documents.push(Document { mark: 0, first_piece: u32::MAX, pieces: 0 });
                }
                if let Some(&Some(own)) = own_ids.get((word & !FIRST) as usize) {
                    marker.add(own, true);
                }
            }
            Ok(())
        })?;
        end_document(&mut marker, &mut chain.documents);
        chain.documents.sort_unstable_by_key(|document| (document.mark, document.first_piece));
        Ok(chain)
    }

    pub fn documents(&self) -> usize {
        self.documents.len()
    }

    /// The index and the role of a document with this mark. Of several, one that was trained on comes first.
    pub fn find(&self, mark: u64) -> Option<(u32, Role)> {
        let index = self.documents.partition_point(|document| document.mark < mark);
        let document = self.documents.get(index).filter(|it| it.mark == mark && mark != 0)?;
        Some((index as u32, if document.pieces == 0 { Role::HeldOut } else { Role::Training }))
    }

    /// The topics that these words, which are in order, had in about the same one of so many pieces of a document.
    pub fn topics(
        &self,
        document: u32,
        (piece, pieces): (usize, usize),
        words: &[u32],
    ) -> Result<Vec<Option<u16>>> {
        let document = &self.documents[document as usize];
        let piece = document.first_piece as usize
            + (2 * piece + 1) * document.pieces as usize / (2 * pieces);
        let mut earlier = Vec::new();
        self.tokens.load(self.starts[piece]..self.starts[piece + 1], &mut earlier)?;
        earlier.sort_by_key(|&[word, _]| word);
        let mut earlier = earlier.into_iter().peekable();
        let topic = |&word: &u32| {
            while earlier.next_if(|&[other, _]| other < word).is_some() {}
            earlier.next_if(|&[other, _]| other == word).map(|[_, topic]| topic as u16)
        };
        Ok(words.iter().map(topic).collect())
    }
}
