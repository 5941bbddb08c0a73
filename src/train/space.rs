//! Writes word vectors as a model. From an SVD, a word's vector is its row of singular vectors times Σ^power.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smart_default::SmartDefault;

use super::corpus::{Corpus, Outline};
use super::follow::{Parent, RotationFit};
use super::inputs::Inputs;
use super::matrix::stages::Matrix;
use super::stage::{Descriptor, Stage, Threads, artifact_cost, artifact_settings};
use super::svd::{Factors, MAX_RANK, Report, Window};
use crate::models::space::{Parameters, UNSCALING};
use crate::models::subwords::{self, Ngrams};
use crate::models::tfidf::TfIdf;
use crate::models::weighting::{Composition, Frequencies, Weighting};
use crate::models::{EncodedVectors, Header, Kind, Precision, VectorWriter};
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;

/// A word with no larger entry in any singular vector lies outside the space, and gets zeros.
const NOISE: f32 = 1e-9;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The length of the vectors. A matrix of lower rank gives a narrower model and a warning.
    ///
    /// Default: 250, or `rank` if that is less
    #[default = 250]
    #[schemars(range(min = 1, max = MAX_RANK))]
    pub dim: usize,
    /// The vectors are scaled by the singular values to this power.
    #[default = 0.5]
    #[schemars(range(min = -1, max = 2))]
    pub power: f64,
    #[serde(flatten)]
    pub storage: Storage,
    #[serde(flatten)]
    pub unknown_words: UnknownWords,
}

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UnknownWords {
    /// Whether words that the vocabulary lacks get vectors [from their character n-grams](text.md#unknown-words).
    #[default = true]
    pub subwords: bool,
}

impl UnknownWords {
    /// The cost of an artifact, with that of its n-grams added.
    pub fn add_cost(self, mut cost: Cost, corpus: &Outline) -> Cost {
        if self.subwords {
            let (memory, bytes) = subwords::index_cost(corpus.words);
            cost.need.fixed += memory;
            cost.output += bytes;
        }
        cost
    }

    /// Writes the index of n-grams if it is wanted, and enters it in the header's `model`.
    pub fn write(self, corpus: &Corpus, header: &mut Header, out: &mut Writer) -> Result<()> {
        if self.subwords {
            subwords::write_index(&corpus.vocabulary, &corpus.too_common, out)?;
            header.model["ngrams"] = json!(Ngrams::Index);
        }
        Ok(())
    }
}

/// How vectors are stored, and how they are summed into a text's vector.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Storage {
    /// How each number of a vector is stored.
    pub precision: Precision,
    #[serde(flatten)]
    pub composition: Composition,
}

impl Storage {
    /// What it takes to write a vector of this length for each word.
    pub fn cost(self, corpus: &Outline, dim: usize) -> Cost {
        let bytes = match self.precision {
            Precision::F32 => 4,
            Precision::F16 => 2,
            Precision::Int8 => 1,
        };
        artifact_cost(corpus, corpus.words * dim * bytes)
    }
}

/// Writes the factors of a matrix as the artifact of an `lsa` or a `wordspace` model.
#[derive(Serialize, Deserialize)]
pub struct WriteSpace {
    pub matrix: Matrix,
    pub settings: Settings,
}

impl WriteSpace {
    fn kind(&self) -> Kind {
        match self.matrix {
            Matrix::Documents(_) => Kind::Lsa,
            Matrix::Contexts(_) => Kind::Wordspace,
        }
    }
}

#[typetag::serde]
impl Stage for WriteSpace {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 2).with(Threads::InLocalTasks).following()
    }

    fn settings(&self) -> Value {
        artifact_settings(self.kind(), self.settings)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let Settings { dim, storage, unknown_words, .. } = self.settings;
        Some(unknown_words.add_cost(storage.cost(corpus, dim), corpus))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let factors = Factors::open(&inputs.previous)?;
        let scheme = if let Matrix::Documents(scheme) = self.matrix { Some(scheme) } else { None };
        inputs.write_artifact(self.kind(), json!(self.settings), out, &|corpus, header, out| {
            let parent = inputs.parent()?;
            write(run, corpus, (&factors, parent.as_ref()), scheme, &self.settings, header, out)?;
            self.settings.unknown_words.write(corpus, header, out)
        })
    }
}

/// The `model` of a header, for vectors that are not from an SVD.
pub fn plain(dim: usize, precision: Precision, ngrams: Option<Ngrams>) -> Value {
    json!(Parameters { dim, power: None, precision, fold_in: None, ngrams })
}

/// `scheme` is the weighting of the matrix, if that was tf-idf.
fn write(
    run: &Run,
    corpus: &Corpus,
    (factors, parent): (&Factors, Option<&Parent>),
    scheme: Option<TfIdf>,
    settings: &Settings,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let report = &factors.report;
    let words = corpus.vocabulary.len();
    let rank = report.singular_values.len();
    let Storage { precision, composition } = settings.storage;
    let sigmas = &report.singular_values[..settings.dim.min(rank)];
    let powers = Vec::from_iter(sigmas.iter().map(|&s| libm::pow(s, settings.power) as f32));

    let read = |window: &Window| {
        let mut vectors = Vec::new();
        factors.for_each_row(window, |row| {
            let vector = &row[..powers.len()];
            let is_noise = vector.iter().all(|x| x.abs() < NOISE);
            vectors.extend(
                vector.iter().zip(&powers).map(|(x, power)| if is_noise { 0.0 } else { x * power }),
            );
        })?;
        Ok(vectors)
    };
    let windows = factors.windows()?;
    let fit = |mut fit: RotationFit| {
        for window in &windows {
            if fit.wants_more() {
                fit.add(&read(window)?)?;
            }
        }
        fit.finish()
    };
    let rotation =
        RotationFit::new(parent, &corpus.vocabulary, powers.len()).map(fit).transpose()?;

    run.progress.step("writing", words as u64, Measure::Words);
    let mut vectors = VectorWriter::new(out, precision)?;
    let encode = |run: &Run, window: &Window| {
        let mut rows = read(window)?;
        if let Some(rotation) = &rotation {
            rows = rotation.turn(&rows);
        }
        let mut encoded = EncodedVectors::default();
        rows.chunks_exact_mut(powers.len()).for_each(|vector| encoded.push(precision, vector));
        run.progress.advance(window.rows.len() as u64);
        Ok(encoded)
    };
    let per_worker = 8 * Factors::WINDOW_BYTES;
    let fixed = artifact_cost(&corpus.outline, 0).need.least() - per_worker;
    let demand = run.narrow(Need { fixed, per_worker }, "to write the vectors")?;
    // No more windows can wait for their turn than half of the memory holds.
    let most = demand.at_once * demand.memory / (2 * Factors::WINDOW_BYTES);
    for windows in windows.chunks(most) {
        run.each_here("encode", demand, windows.iter().collect(), encode, |it| {
            vectors.append(&it)
        })?;
    }
    let norms = vectors.finish()?;
    let fold_in = scheme.filter(|_| composition.weighting == Weighting::FoldIn);
    let weights = match fold_in {
        Some(scheme) => scheme.idf.weights(corpus)?,
        None => composition.weights(&Frequencies::of(corpus)?, &norms),
    };
    out.section("weights", &weights)?;
    out.section("singular_values", sigmas)?;
    if let Some(rotation) = rotation.filter(|_| fold_in.is_some()) {
        let undo = Vec::from_iter(powers.iter().map(|power| 1.0 / power));
        out.section(UNSCALING, &rotation.turn_scaling(&undo))?;
    }
    out.section("residuals", &report.residuals[..sigmas.len()])?;

    let power = Some(settings.power);
    header.model = json!(Parameters { dim: sigmas.len(), power, precision, fold_in, ngrams: None });
    describe(report, settings.dim, header);
    Ok(())
}

fn describe(report: &Report, wanted: usize, header: &mut Header) {
    let rank = report.singular_values.len();
    let captured: f64 = report.singular_values.iter().take(wanted).map(|sigma| sigma * sigma).sum();
    header.metrics = json!({
        "effective_rank": rank,
        "passes": report.passes,
        "converged": report.converged,
        "last_change": report.change,
        "max_residual": report.residuals.iter().take(wanted).copied().fold(0.0, f64::max),
        "sum_of_squared_singular_values": captured,
        "explained_share": (captured / report.squared_norm).min(1.0),
    });
    report.course.iter().for_each(|course| course.enter(header));
    if rank < wanted {
        header.warnings.push(format!(
            "the matrix has rank {rank}, counting singular values down to a thousandth of the \
             largest, so the model has {rank} dimensions, not {wanted}"
        ));
    }
    if !report.converged {
        let passes = report.passes;
        header.warnings.push(format!(
            "the SVD had not met `tolerance` after {passes} passes; raise `max_passes`"
        ));
    }
}
