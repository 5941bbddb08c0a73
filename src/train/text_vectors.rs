//! A finished model's unit vectors of documents. Those of an encoder are cached by the content of their texts.
//!
//! The cache is one file for each encoder, to which stages append. A record has the hash of a text, its vector, and a
//! checksum, so that one which a kill has torn is encoded again.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;

use super::inputs::Inputs;
use crate::models::{self, Artifact, Embedded, Role};
use crate::run::budget::{MIB, Need};
use crate::run::error::{IoContext, Result};
use crate::store::Container;

/// What a forecast takes for the length of a model's vectors, before that model is there. It is MiniLM's.
pub const LIKELY_DIM: usize = 384;

/// The bytes of a record beside its vector.
const HASH: usize = 16;
const CHECKSUM: usize = 4;
/// The memory of a record's entry in a table that is growing.
const BYTES_PER_ENTRY: usize = 80;

pub struct TextVectors {
    pub model: Artifact,
    cache: Option<Mutex<Cache>>,
    /// How many texts have gone through an encoder.
    pub encoded: AtomicUsize,
}

struct Cache {
    path: PathBuf,
    file: File,
    /// A hash of the encoder, which may have changed on the hub since the file was begun.
    model: [u8; 32],
    record_bytes: usize,
    /// The number of each hash's record.
    records: HashMap<[u8; HASH], u32>,
}

/// What a mean of so many vectors is multiplied by, to centre others on it. The mean of a few has their own meaning
/// in it, which must not be taken away.
pub fn trust_in_mean(vectors: usize) -> f32 {
    vectors as f32 / (vectors as f32 + 20.0)
}

impl TextVectors {
    /// Opens the models that a stage reads.
    pub fn of_stage(inputs: &Inputs) -> Result<Vec<Self>> {
        let open = |(path, cache): (&PathBuf, &PathBuf)| {
            let model = Artifact::open(path)?;
            // Any other model embeds a text faster than a file is read.
            let cache = model.reads_texts().then(|| Cache::open(cache, &model)).transpose()?;
            Ok(Self { cache: cache.map(Mutex::new), model, encoded: AtomicUsize::new(0) })
        };
        inputs.artifacts.iter().zip(&inputs.encodings).map(open).collect()
    }

    /// What it takes to embed so many texts by those of a stage's models that are built so far.
    pub fn need(inputs: &Inputs, texts: usize) -> Result<Need> {
        let mut need = Need::default();
        for (path, cache) in inputs.artifacts.iter().zip(&inputs.encodings) {
            let Ok(file) = Container::open(path) else { continue };
            need.fixed += models::query_memory(&file)?;
            let model = Artifact::within(file)?;
            if model.reads_texts() {
                let cached =
                    cache.metadata().map_or(0, |it| it.len() as usize / (4 * model.dimensions()));
                need.fixed += BYTES_PER_ENTRY * (cached + texts);
                need.per_worker = 24 * MIB;
            }
        }
        Ok(need)
    }

    /// A text that the model knows nothing of gets zeros.
    pub fn of(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let embed = |texts: &[&str]| {
            let embedded = self.model.embed_all(texts, Role::Document)?;
            Ok(Vec::from_iter(embedded.into_iter().map(Embedded::into_unit)))
        };
        let Some(cache) = &self.cache else { return embed(texts) };
        let cache = || cache.lock().expect("no worker panicked");
        let mut vectors: Vec<_> =
            texts.iter().map(|text| cache().get(text)).collect::<Result<_>>()?;
        let new = texts.iter().zip(&vectors).filter(|(_, vector)| vector.is_none());
        let new = Vec::from_iter(new.map(|(&text, _)| text));
        let encoded = embed(&new)?;
        cache().append(&new, &encoded)?;
        self.encoded.fetch_add(new.len(), Relaxed);
        let missing = vectors.iter_mut().filter(|vector| vector.is_none());
        missing.zip(encoded).for_each(|(missing, vector)| *missing = Some(vector));
        Ok(vectors.into_iter().flatten().collect())
    }

    /// Tells how much an encoder had to do.
    pub fn note(&self) -> Option<String> {
        let count = self.encoded.load(Relaxed);
        self.cache.as_ref().map(|_| format!("texts that were new to the encoder: {count}"))
    }
}

impl Cache {
    fn hash(&self, text: &str) -> [u8; HASH] {
        *blake3::keyed_hash(&self.model, text.as_bytes())
            .as_bytes()
            .first_chunk()
            .expect("a hash is longer")
    }

    fn open(path: &Path, model: &Artifact) -> Result<Self> {
        let options =
            File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = options.cannot("open", path)?;
        let dim = model.dimensions();
        let mut record = vec![0; HASH + 4 * dim + CHECKSUM];
        let mut records = HashMap::default();
        let mut reader = BufReader::with_capacity(MIB, &file);
        for number in 0..file.metadata().cannot("read", path)?.len() / record.len() as u64 {
            reader.read_exact(&mut record).cannot("read", path)?;
            records.insert(*record.first_chunk().expect("a record has a hash"), number as u32);
        }
        let model = blake3::hash(model.header.model.to_string().as_bytes()).into();
        Ok(Self { path: path.into(), file, model, record_bytes: record.len(), records })
    }

    fn get(&self, text: &str) -> Result<Option<Vec<f32>>> {
        let hash = self.hash(text);
        let Some(&number) = self.records.get(&hash) else { return Ok(None) };
        let mut record = vec![0; self.record_bytes];
        let offset = u64::from(number) * self.record_bytes as u64;
        self.file.read_exact_at(&mut record, offset).cannot("read", &self.path)?;
        let (body, checksum) = record.split_at(self.record_bytes - CHECKSUM);
        let is_whole = body[..HASH] == hash && crc32fast::hash(body).to_le_bytes() == checksum;
        Ok(is_whole.then(|| bytemuck::pod_collect_to_vec(&body[HASH..])))
    }

    /// If another stage appends at the same moment, one overwrites the other's records, which then count as torn.
    fn append(&mut self, texts: &[&str], vectors: &[Vec<f32>]) -> Result<()> {
        let mut bytes = Vec::new();
        for (text, vector) in texts.iter().zip(vectors) {
            let body = [&self.hash(text), bytemuck::cast_slice::<_, u8>(vector)].concat();
            bytes.extend(body.iter().chain(&crc32fast::hash(&body).to_le_bytes()));
        }
        let first =
            self.file.metadata().cannot("read", &self.path)?.len() / self.record_bytes as u64;
        self.file
            .write_all_at(&bytes, first * self.record_bytes as u64)
            .cannot("write", &self.path)?;
        for (text, number) in texts.iter().zip(first as u32..) {
            self.records.insert(self.hash(text), number);
        }
        Ok(())
    }
}
