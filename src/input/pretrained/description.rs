//! What a model's files of settings say of its network, pooling, prompts and length.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Files;
use crate::models::encoder::{Parameters, Pooling, Prompts, Shape};
use crate::run::error::{Error, Result};

/// The architectures that differ from BERT only in the names of their weights, and in how they count positions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Bert,
    Roberta,
    DistilBert,
    MpNet,
}

pub struct Description {
    pub family: Family,
    /// They lack the fingerprint.
    pub parameters: Parameters,
    /// The rows of the table of positions that a text can have.
    pub positions: std::ops::Range<usize>,
}

/// `config.json`. DistilBERT has other names for some keys.
#[derive(Deserialize)]
struct Network {
    #[serde(alias = "dim")]
    hidden_size: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "hidden_dim")]
    intermediate_size: usize,
    #[serde(alias = "activation")]
    hidden_act: Option<String>,
    max_position_embeddings: usize,
    layer_norm_eps: Option<f32>,
    position_embedding_type: Option<String>,
    pad_token_id: Option<usize>,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reading {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompting {
    prompts: BTreeMap<String, Option<String>>,
    default_prompt_name: Option<String>,
}

impl Description {
    pub fn of(files: &Files) -> Result<Self> {
        let family =
            match files.json::<Value>("config.json")?["model_type"].as_str().unwrap_or("none") {
                "bert" => Family::Bert,
                "roberta" | "xlm-roberta" | "camembert" => Family::Roberta,
                "distilbert" => Family::DistilBert,
                "mpnet" => Family::MpNet,
                other => return Err(unsupported(files, &format!("the architecture `{other}`"))),
            };
        let network: Network = files.json("config.json")?;
        let shape = network.shape(files)?;
        let first = match family {
            Family::Roberta | Family::MpNet => network.pad_token_id.unwrap_or(1) + 1,
            Family::Bert | Family::DistilBert => 0,
        };
        let positions = first..network.max_position_embeddings;
        let reading: Reading = files.json_or_default("sentence_bert_config.json")?;
        let of_tokenizer =
            files.json_or_default::<Value>("tokenizer_config.json")?["model_max_length"].as_f64();
        let length = reading.max_seq_length.or(of_tokenizer.map(|length| length as usize));
        let mut parameters = Parameters {
            shape,
            length: length.unwrap_or(usize::MAX).min(positions.len()),
            lowercases: reading.do_lower_case,
            pooling: Pooling::Mean,
            pools_prompt: true,
            normalizes: false,
            prompts: files
                .json_or_default::<Prompting>("config_sentence_transformers.json")?
                .prompts(),
            fingerprint: String::new(),
        };
        for Module { path, class } in files.json_or_default::<Vec<Module>>("modules.json")? {
            match class.rsplit('.').next().unwrap_or_default() {
                "Transformer" => {}
                "Normalize" => parameters.normalizes = true,
                "Pooling" => {
                    let settings: Map<String, Value> =
                        files.json(&format!("{path}/config.json"))?;
                    parameters.pooling = pooling(files, &settings)?;
                    parameters.pools_prompt = settings.get("include_prompt") != Some(&false.into());
                }
                other => return Err(unsupported(files, &format!("the module `{other}`"))),
            }
        }
        Ok(Self { family, parameters, positions })
    }
}

fn unsupported(files: &Files, what: &str) -> Error {
    Error::usage(format!("this model has {what}, which semspace cannot run"))
        .file(&files.name)
        .remedy(
            "choose a BERT, RoBERTa, XLM-RoBERTa, DistilBERT or MPNet with plain pooling, such as \
         sentence-transformers/all-MiniLM-L6-v2",
        )
}

impl Network {
    fn shape(&self, files: &Files) -> Result<Shape> {
        if let Some(name) = self.hidden_act.as_ref().filter(|name| *name != "gelu") {
            return Err(unsupported(files, &format!("the activation `{name}`")));
        } else if let Some(name) =
            self.position_embedding_type.as_ref().filter(|name| *name != "absolute")
        {
            return Err(unsupported(files, &format!("positions of the kind `{name}`")));
        } else if self.hidden_size == 0
            || self.intermediate_size == 0
            || !self.hidden_size.is_multiple_of(self.num_attention_heads)
        {
            return Err(files.fault("config.json", "the network has an impossible shape"));
        }
        Ok(Shape {
            dim: self.hidden_size,
            heads: self.num_attention_heads,
            layers: self.num_hidden_layers,
            inner_dim: self.intermediate_size,
            epsilon: self.layer_norm_eps.unwrap_or(1e-12),
        })
    }
}

impl Prompting {
    fn prompts(&self) -> Prompts {
        let first = |names: &[&str]| {
            let names = names.iter().copied().chain(self.default_prompt_name.as_deref());
            let mut prompts = names.filter_map(|name| self.prompts.get(name)?.clone());
            prompts.find(|prompt| !prompt.is_empty()).unwrap_or_default()
        };
        Prompts {
            text: first(&[]),
            query: first(&["query"]),
            document: first(&["document", "passage", "corpus"]),
        }
    }
}

/// The mode is a name, or in older files one of several flags such as `pooling_mode_mean_tokens`.
fn pooling(files: &Files, settings: &Map<String, Value>) -> Result<Pooling> {
    let flags = settings.iter().filter(|(_, value)| **value == true);
    let flagged = flags.filter_map(|(key, _)| match key.strip_prefix("pooling_mode_")? {
        "cls_token" => Some("cls"),
        "mean_tokens" => Some("mean"),
        "max_tokens" => Some("max"),
        other => Some(other),
    });
    let mode = settings
        .get("pooling_mode")
        .cloned()
        .unwrap_or_else(|| Vec::from_iter(flagged).join(" and ").into());
    Pooling::deserialize(&mode).map_err(|_| unsupported(files, &format!("the pooling {mode}")))
}
