//! fastText's own `.bin` files. A word's vector is the mean of its own row and the rows of its n-grams.
//!
//! Those rows are all over a matrix of gigabytes, so it is copied to a temporary file and read from there.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;

use super::MAX_DIM;
use crate::input::stream::Stream;
use crate::math::simd;
use crate::models::subwords::Hashing;
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::store::Scratch;

const MAGIC: &[u8] = b"\xba\x16\x4f\x2f";
/// The word that stands for the end of a line. It has no n-grams.
const END_OF_LINE: &[u8] = b"</s>";
const MAX_WORD_BYTES: u64 = 64 << 10;
const MAX_NGRAM: u32 = 64;
/// The memory of a word apart from its text.
const BYTES_PER_WORD: usize = 48;

pub struct FastText {
    pub dim: usize,
    /// The words that are wanted, as their bytes.
    pub words: Vec<Vec<u8>>,
    /// None if the model was trained without n-grams.
    pub hashing: Option<Hashing>,
    /// A row for each of the file's words, and then one for each bucket.
    matrix: Scratch<f32>,
    first_bucket: usize,
}

pub fn is_fasttext(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::data(format!("this fastText model {problem}")).remedy("download or copy it again")
}

struct Input<'a>(BufReader<&'a mut Stream>);

impl Input<'_> {
    fn fill<T: Pod>(&mut self, values: &mut [T]) -> Result<()> {
        self.0
            .read_exact(bytemuck::cast_slice_mut(values))
            .map_err(|cause| damaged(format_args!("is cut short ({cause})")))
    }

    fn read<T: Pod>(&mut self) -> Result<T> {
        let mut value = [T::zeroed()];
        self.fill(&mut value).map(|()| value[0])
    }

    /// An entry of the dictionary, without its count and its type.
    fn word(&mut self) -> Result<Vec<u8>> {
        let mut word = Vec::new();
        self.0.by_ref().take(MAX_WORD_BYTES).read_until(0, &mut word).map_err(damaged)?;
        if word.pop() != Some(0) {
            return Err(damaged("is cut short within its words"));
        }
        self.read::<[u8; 9]>().map(|_| word)
    }

    /// The numbers of rows and columns of the next matrix.
    fn shape(&mut self) -> Result<[u64; 2]> {
        if self.read::<u8>()? != 0 {
            return Err(Error::data("this fastText model is quantized")
                .remedy("import its .bin or .vec file"));
        }
        self.read()
    }

    /// Hands over a matrix of so many values in parts, each with where it starts.
    fn matrix(
        &mut self,
        run: &Run,
        len: u64,
        mut take: impl FnMut(usize, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let mut part = vec![0.0; 1 << 18];
        for start in (0..len).step_by(part.len()) {
            part.truncate((len - start) as usize);
            self.fill(&mut part)?;
            take(start as usize, &part)?;
            run.check()?;
        }
        Ok(())
    }
}

impl FastText {
    /// Reads the whole file, and keeps up to `max_words` of its words.
    pub fn read(run: &Run, mut stream: Stream, max_words: usize, scratch: &Path) -> Result<Self> {
        let mut input = Input(BufReader::new(&mut stream));
        let [_, version, dim, _, _, _, _, _, _, model, buckets, shortest, longest, _] =
            input.read::<[u32; 14]>()?;
        if !(11..=12).contains(&version) {
            return Err(Error::data(format!(
                "this is version {version} of fastText's format, and not 11 or 12"
            ))
            .remedy("import the .vec file that comes with it"));
        }
        let _sampling: f64 = input.read()?;
        let [entries, word_count, _labels] = input.read::<[u32; 3]>()?;
        let [_tokens, pruned] = input.read::<[i64; 2]>()?;
        if !(1..=MAX_DIM).contains(&(dim as usize))
            || !(1..=entries).contains(&word_count)
            || longest > MAX_NGRAM
        {
            return Err(damaged("has impossible settings"));
        }
        let mut words = Vec::new();
        let mut memory = 0;
        for index in 0..entries {
            let word = input.word()?;
            if (index as usize) < max_words.min(word_count as usize) {
                memory += BYTES_PER_WORD + word.len();
                run.budget.require(memory, "for the words; `max_words` can keep fewer")?;
                words.push(word);
            }
        }
        // Only a quantized model has pruned n-grams.
        (0..pruned).try_for_each(|_| input.read::<u64>().map(drop))?;

        let rows = u64::from(word_count) + u64::from(buckets);
        if input.shape()? != [rows, dim.into()] {
            return Err(damaged("has a matrix that does not fit its words"));
        }
        let matrix = Scratch::create(scratch)?;
        input.matrix(run, rows * u64::from(dim), |start, values| {
            let is_usable = values.iter().fold(true, |all, value| all & (value.abs() < 1e15));
            if is_usable {
                matrix.write(start, values)
            } else {
                Err(damaged("has a value that is no usable number"))
            }
        })?;
        // The output vectors are not needed, but a file that lacks them is cut short.
        let [output_rows, columns] = input.shape()?;
        input.matrix(run, output_rows.saturating_mul(columns), |_, _| Ok(()))?;

        // Classifiers of version 11 name n-grams that they do not use.
        let has_ngrams = buckets > 0 && longest > 0 && !(version == 11 && model == 3);
        let hashing = has_ngrams.then_some(Hashing { shortest, longest, buckets });
        Ok(Self { dim: dim as usize, words, hashing, matrix, first_bucket: word_count as usize })
    }

    /// The vectors of these words, end to end.
    pub fn word_vectors(&self, indices: Range<usize>) -> Result<Vec<f32>> {
        let mut vectors = Vec::new();
        self.matrix.load(indices.start * self.dim..indices.end * self.dim, &mut vectors)?;
        let mut row = vec![0.0; self.dim];
        for (word, sum) in self.words[indices].iter().zip(vectors.chunks_exact_mut(self.dim)) {
            let hashing = self.hashing.filter(|_| word != END_OF_LINE);
            let buckets = hashing.map(|hashing| hashing.buckets_of(word)).unwrap_or_default();
            for &bucket in &buckets {
                self.matrix.read((self.first_bucket + bucket as usize) * self.dim, &mut row)?;
                simd::add_scaled(sum, 1.0, &row);
            }
            let share = 1.0 / (1 + buckets.len()) as f32;
            sum.iter_mut().for_each(|value| *value *= share);
        }
        Ok(vectors)
    }

    /// The vectors of these buckets of n-grams, end to end.
    pub fn bucket_vectors(&self, buckets: Range<usize>) -> Result<Vec<f32>> {
        let [start, end] =
            [buckets.start, buckets.end].map(|bucket| (self.first_bucket + bucket) * self.dim);
        let mut vectors = Vec::new();
        self.matrix.load(start..end, &mut vectors).map(|()| vectors)
    }
}
