//! An opened model or scorer. Every query lets go of the GIL.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::ValueEnum;
use numpy::ndarray::ArrayView1;
use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::json;

use super::errors::raised;
use crate::input::corpus::{Condition, Notation};
use crate::models::index::Index;
use crate::models::{self, Contents, Embedding, Kind, WordId, WordOrder};
use crate::report::prevalence;
use crate::run::error::{Error, ErrorKind, Result, suggest};
use crate::scoring::search::{Search, Target};
use crate::scoring::{Detail, PairScorer, Question};
use crate::text::Pair;

/// The pairs or texts that one thread takes at a time.
const GROUP: usize = 64;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// Values, their columns if they are sparse, and how many each text has.
type Embeddings<'py> = (Array<'py, f32>, Array<'py, u32>, Array<'py, u32>);

#[pyclass(frozen, module = "semspace._native")]
pub struct Artifact {
    path: PathBuf,
    pair_scorer: PairScorer,
}

/// A thread pool, and the id of the process that started it.
struct ProcessPool {
    process: u32,
    pool: Arc<ThreadPool>,
}

/// This process's thread pool. A forked child has none of its parent's threads, so it starts a pool of its own.
fn pool() -> Result<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<ProcessPool>> = Mutex::new(Vec::new());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if pools.last().is_none_or(|last| last.process != process) {
        let pool = rayon::ThreadPoolBuilder::new().build();
        let failed =
            |cause| Error::new(ErrorKind::Failure, format!("cannot start threads: {cause}"));
        pools.push(ProcessPool { process, pool: pool.map_err(failed)?.into() });
    }
    Ok(pools[pools.len() - 1].pool.clone())
}

/// Runs `work` in the pool without the GIL, and turns its error into an exception.
fn query<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    // The pool is taken under the GIL, so that no fork finds its lock held.
    pool().and_then(|pool| py.detach(|| pool.install(work))).map_err(raised)
}

/// The value of an argument that is one of a few names.
fn choice<T: ValueEnum>(argument: &str, name: &str) -> Result<T> {
    T::from_str(name, false).map_err(|_| {
        let known = Vec::from_iter(T::value_variants().iter().filter_map(T::to_possible_value));
        let remedy = suggest(name, known.iter().map(|it| it.get_name()));
        Error::usage(format!("`{argument}` cannot be `{name}`")).remedy(remedy)
    })
}

impl Artifact {
    fn model(&self) -> Result<&models::Artifact> {
        self.pair_scorer.model().ok_or_else(|| {
            Error::usage("this is a scorer, which has no vectors, topics or documents of its own")
                .file(&self.path)
                .remedy("use `score`, or open one of its models")
        })
    }
}

#[pymethods]
impl Artifact {
    #[new]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self { pair_scorer: py.detach(|| PairScorer::open(&path)).map_err(raised)?, path })
    }

    fn kind(&self) -> String {
        match self.pair_scorer.model() {
            Some(model) => model.kind().to_owned(),
            None => Kind::Scorer.name(),
        }
    }

    fn dimensions(&self) -> PyResult<usize> {
        Ok(self.model().map_err(raised)?.dimensions())
    }

    fn is_sparse(&self) -> bool {
        let contents = self.pair_scorer.model().map(|model| model.contents());
        matches!(
            contents,
            Some(
                Contents::DocumentsByWords(_) | Contents::WordsByContexts(_) | Contents::Hybrid(_)
            )
        )
    }

    /// Scores a batch, which is the index of its first pair among all the caller's, and its pairs.
    fn score<'py>(
        &self,
        py: Python<'py>,
        batch: (usize, Vec<(String, String)>),
        domain: Option<&str>,
    ) -> PyResult<Array<'py, f32>> {
        let (first_index, texts) = batch;
        let pair = |(first, second)| Pair { first, second, ..Pair::default() };
        let pairs = Vec::from_iter(texts.into_iter().map(pair));
        let scores = query(py, || {
            let domain = domain.map(|name| self.pair_scorer.domain(name)).transpose();
            let question =
                Question { domain: domain.map_err(|it| it.file(&self.path))?, aligns: false };
            let compare = |group: &[Pair]| self.pair_scorer.compare_all(group.iter(), question);
            let verdicts: Vec<_> = pairs.par_chunks(GROUP).flat_map_iter(compare).collect();
            let scores = verdicts.into_iter().zip(first_index..).map(|(verdict, index)| {
                Ok(verdict.map_err(|it| it.about(format_args!("pair {index}")))?.comparison.score)
            });
            scores.collect::<Result<Vec<_>>>()
        })?;
        Ok(scores.into_pyarray(py))
    }

    fn embed<'py>(&self, py: Python<'py>, texts: Vec<String>) -> PyResult<Embeddings<'py>> {
        let (values, columns, lengths) = query(py, || {
            let model = self.model()?;
            let texts = texts.par_iter().with_min_len(if model.reads_texts() { 1 } else { GROUP });
            let mut values = Vec::new();
            let mut columns = Vec::new();
            let mut lengths = Vec::new();
            for embedding in texts.map(|text| model.embed(text)).collect::<Result<Vec<_>>>()? {
                values.extend_from_slice(embedding.values());
                lengths.push(embedding.values().len() as u32);
                if let Embedding::Sparse(indices, _) = embedding {
                    columns.extend(indices);
                }
            }
            Ok((values, columns, lengths))
        })?;
        Ok((values.into_pyarray(py), columns.into_pyarray(py), lengths.into_pyarray(py)))
    }

    fn words(&self, py: Python) -> PyResult<Vec<&str>> {
        query(py, || {
            let words = &self.model()?.vocabulary;
            (0..words.len() as u32).map(|id| words.word(WordId(id))).collect()
        })
    }

    fn vector<'py>(&self, py: Python<'py>, word: &str) -> PyResult<Option<Array<'py, f32>>> {
        Ok(query(py, || self.model()?.vector(word))?.map(|vector| vector.into_pyarray(py)))
    }

    /// All words' vectors, end to end and read-only.
    #[allow(unsafe_code)]
    fn vectors<'py>(this: &Bound<'py, Self>) -> PyResult<Array<'py, f32>> {
        let py = this.py();
        let model = this.get().model().map_err(raised)?;
        let array = match query(py, || model.vectors()?.in_place())? {
            // SAFETY: the slice is in the map that `this` owns and, being frozen, never replaces. The array
            // keeps `this` alive, and is made read-only before Python sees it.
            Some(mapped) => unsafe {
                PyArray1::borrow_from_array(&ArrayView1::from(mapped), this.clone().into_any())
            },
            None => {
                query(py, || model.vectors()?.read(0..model.vocabulary.len()))?.into_pyarray(py)
            }
        };
        array.readwrite().make_nonwriteable();
        Ok(array)
    }

    fn neighbors(&self, py: Python, word: &str, top: usize) -> PyResult<Vec<(String, f32)>> {
        let neighbors = query(py, || self.model()?.neighbors(word, top))?;
        Ok(neighbors.into_iter().map(|near| (near.word, near.cosine)).collect())
    }

    /// Each topic with its first `top` words, as JSON. They are ranked by FREX, or else by relevance under `lambda`.
    fn topics(&self, py: Python, top: usize, lambda: Option<f64>) -> PyResult<String> {
        let order = match lambda {
            Some(1.0) => WordOrder::Probability,
            Some(lambda) => WordOrder::Relevance(lambda),
            None => WordOrder::Frex,
        };
        query(py, || Ok(json!(self.model()?.topics_by(top, order)?).to_string()))
    }

    /// The rows of `topics --by`, as JSON. `notation` is a format of dates and a decimal mark.
    fn prevalence(
        &self,
        py: Python,
        by: Vec<String>,
        weight: &str,
        notation: (Option<String>, Option<String>),
    ) -> PyResult<String> {
        let (format, mark) = notation;
        query(py, || {
            let date_format = format.map(|it| it.parse()).transpose().map_err(Error::usage)?;
            let decimal_mark = mark.map(|it| choice("decimal_mark", &it)).transpose()?;
            let notation = Notation { date_format, decimal_mark, ..Notation::default() };
            let table =
                prevalence::table(self.model()?, &by, choice("weight", weight)?, &notation)?;
            Ok(json!(Vec::from_iter(table.records())).to_string())
        })
    }

    /// The nearest documents, as JSON. `target` is a text or an id, and whether it is an id. `limits` are the
    /// most hits and the lowest score. `rerank` is a scorer, and how many candidates it gets. `conditions` are
    /// those of `--where`, and whether the words that matched are wanted.
    fn similar(
        &self,
        py: Python,
        target: (String, bool),
        limits: (usize, f32),
        rerank: Option<(Py<Self>, usize)>,
        conditions: (Vec<String>, bool),
    ) -> PyResult<String> {
        let (key, is_id) = target;
        let (top, min) = limits;
        let (conditions, explains) = conditions;
        query(py, || {
            let reranker = rerank.as_ref().map(|(artifact, candidates)| match artifact.get() {
                Self { pair_scorer: PairScorer::Scorer(scorer), .. } => {
                    Ok((&**scorer, *candidates))
                }
                Self { path, .. } => {
                    Err(Error::usage("this is a model").file(path).remedy("rerank with a scorer"))
                }
            });
            let conditions =
                conditions.iter().map(|text| text.parse::<Condition>().map_err(Error::usage));
            let conditions: Vec<_> = conditions.collect::<Result<_>>()?;
            let notation = Notation::default();
            let search = Search::new(Index::of(self.model()?)?, reranker.transpose()?)?;
            let search = search.meeting(&conditions, &notation)?;
            let target = if is_id {
                Target::of_id(&search.index, &key)?
            } else {
                Target::Text(vec![key], None)
            };
            let found =
                search.documents(&[target], top, min, Detail { texts: true, matches: explains })?;
            Ok(json!(found[0].as_deref().unwrap_or_default()).to_string())
        })
    }
}
