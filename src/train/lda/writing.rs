//! The stage that measures and describes trained topics, and writes their artifact.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counts::Counts;
use super::following::numbering::inherited_notes;
use super::settings::Settings;
use super::sweeps::{HELD_OUT, Training};
use super::wording::{self, Wording};
use super::{labelling, quality};
use crate::input::topic_labels::TopicLabel;
use crate::math::statistics::mean;
use crate::models::lda::likeness::{self, compared_words, keep_heaviest};
use crate::models::lda::{Note, Parameters, Spellings, Topics};
use crate::models::{Header, Kind, Topic, WordOrder};
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::store::{Parts, Writer};
use crate::train::corpus::{Corpus, Outline};
use crate::train::documents::entries::longest_record;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Records, Stage, artifact_settings};

#[derive(Default, Serialize, Deserialize)]
pub struct WriteTopics {
    pub training: Settings,
    pub inference_alpha: f64,
    /// The names of the topics that have seed words.
    pub names: Vec<String>,
    pub labels: Vec<TopicLabel>,
    /// How many chains there are, with the model's own.
    pub chains: usize,
    /// Whether the tokens are stems, whose words are then looked for in the texts.
    pub has_stems: bool,
}

#[typetag::serde]
impl Stage for WriteTopics {
    fn descriptor(&self) -> Descriptor {
        let records = self.has_stems.then_some(Records::WholeTexts);
        Descriptor { records, reads_shards: true, ..Descriptor::new("artifact", 2) }.following()
    }

    fn settings(&self) -> Value {
        let mut settings = self.own_settings();
        settings["labels"] = json!(self.labels);
        artifact_settings(Kind::Lda, settings)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let topics = self.training.topics;
        let output = Counts::stored_bytes(corpus, topics) / 4 + corpus.vocabulary_bytes();
        let Need { fixed, per_worker } = quality::need(corpus, topics);
        let of_chains = if self.chains > 1 { likeness::memory(topics) } else { 0 };
        let fixed = fixed + wording::memory(corpus, topics) + of_chains;
        Some(Cost { need: Need { fixed, per_worker }, output, temporary: 0 })
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let Need { fixed, per_worker } =
            self.cost(&inputs.corpus()?.outline).unwrap_or_default().need;
        Ok(Need { fixed: fixed + 4 * longest_record(&inputs.documents), per_worker })
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        inputs.write_artifact(Kind::Lda, self.own_settings(), out, &|corpus, header, out| {
            self.write(run, corpus, inputs, header, out)
        })
    }
}

impl WriteTopics {
    fn own_settings(&self) -> Value {
        json!({ "inference_alpha": self.inference_alpha, "chains": self.chains, "seeded_topics": self.names })
    }

    pub(super) fn write(
        &self,
        run: &Run,
        corpus: &Corpus,
        inputs: &Inputs,
        header: &mut Header,
        out: &mut Writer,
    ) -> Result<()> {
        let (topics, Training { beta, documents, tokens, sweeps, trace, course, vacated }) =
            open(&inputs.previous, corpus)?;
        let starts = Parts::of(&inputs.previous).open(0)?.section::<u64>(HELD_OUT).ok();
        let held_out_starts = starts.map(|it| it.load()).transpose()?.map(|it| it.to_vec());
        let quality = quality::measure(
            run,
            corpus,
            &topics,
            &Settings { held_out_starts, ..self.training.clone() },
        )?;
        let Wording { phrases, spellings } =
            wording::find(run, corpus, &topics, inputs, self.has_stems)?;
        let described = describe(&topics, corpus, &spellings)?;
        let mut labels = labelling::of_seeds(self, &topics, corpus, &mut header.warnings)?;
        let inherited = match inputs.parent()? {
            Some(parent) => {
                inherited_notes(&topics, &corpus.vocabulary, &parent, &vacated, &self.labels)?
            }
            None => vec![Note::default(); described.len()],
        };
        labelling::add(&self.labels, &described, &inherited, &mut labels, &mut header.warnings);
        let stabilities = stabilities(&described, corpus, &spellings, inputs)?;
        let stability = Vec::from_iter(stabilities.iter().flatten().map(|&it| f64::from(it)));

        if !corpus.common_words.is_empty() {
            let words = corpus.common_words.join(", ");
            run.progress.note(&format!("left out as too common in this corpus: {words}"));
        }

        topics.copy_to(out)?;
        out.section("coherence", &quality.coherence)?;
        let notes = labels.into_iter().zip(phrases).zip(stabilities).zip(inherited);
        let notes = notes.map(|(((label, phrases), stability), mut before)| {
            if label.is_none() || label != before.label {
                before.labelled_words.clear();
            }
            Note { label, phrases, stability, ..before }
        });
        out.json(Note::SECTION, &Vec::from_iter(notes))?;
        out.json(Spellings::SECTION, &spellings)?;
        header.model = json!(Parameters { beta, inference_alpha: self.inference_alpha });
        header.metrics = json!({
            "training_documents": documents,
            "training_tokens": tokens,
            "short_documents": quality.short_documents,
            "held_out_documents": quality.held_out_documents,
            "sweeps": sweeps,
            "log_likelihood": trace.last().map(|point| point.log_likelihood),
            "perplexity": quality.perplexity,
            "coherence": mean(&Vec::from_iter(quality.coherence.iter().map(|&it| f64::from(it)))),
            "exclusivity": mean(&Vec::from_iter(described.iter().map(|it| f64::from(it.exclusivity)))),
            "stability": (!stability.is_empty()).then(|| mean(&stability)),
            "alpha_sum": topics.alpha.iter().sum::<f64>(),
            "beta": beta,
            "common_words": corpus.common_words,
            "trace": trace,
        });
        course.iter().for_each(|course| course.enter(header));
        if !vacated.is_empty() {
            header.metrics["new_subjects"] = json!(vacated);
        }
        header.warnings.extend(
            vacated.iter().map(|topic| format!("topic {topic} has made room for a new subject")),
        );
        Ok(())
    }
}

/// Opens what a chain has written.
fn open(trained: &Path, corpus: &Corpus) -> Result<(Topics, Training)> {
    let file = Parts::of(trained).open(0)?;
    let training: Training = file.meta()?;
    Ok((Topics::open(&file, corpus.vocabulary.len(), training.beta)?, training))
}

fn describe(topics: &Topics, corpus: &Corpus, spellings: &Spellings) -> Result<Vec<Topic>> {
    let words = compared_words(topics.alpha.len()).max(10);
    topics.describe(words, WordOrder::Probability, &corpus.vocabulary, spellings)
}

/// How well each topic comes again in the other chains. It is None without those.
fn stabilities(
    own: &[Topic],
    corpus: &Corpus,
    spellings: &Spellings,
    inputs: &Inputs,
) -> Result<Vec<Option<f32>>> {
    let mut stabilities = vec![None; own.len()];
    let own = keep_heaviest(own.to_vec());
    for chain in &inputs.beside {
        let other = keep_heaviest(describe(&open(chain, corpus)?.0, corpus, spellings)?);
        for (topic, (_, similarity)) in own.iter().zip(likeness::partners(&own, &other)) {
            *stabilities[topic.topic].get_or_insert(0.0) += similarity / inputs.beside.len() as f32;
        }
    }
    Ok(stabilities)
}
