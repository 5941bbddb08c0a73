//! Writes a pretrained model's weights as the sections that an encoder's network reads.

use crate::input::pretrained::{Description, Family, Files, TOKENIZER, Tensors};
use crate::models::encoder::{PANEL, Shape, pack};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::store::Writer;

pub const MEMORY: usize = 16 * MIB;
/// How many rows of a matrix are read at a time. It is a multiple of [`PANEL`].
const ROWS: usize = 128;

/// The sections of a layer, in the order of [`names`].
const SECTIONS: [&str; 8] =
    ["query", "key", "value", "attended", "attended_norm", "inner", "output", "output_norm"];

/// What the names of a layer's weights start with, and how they go on.
fn names(family: Family) -> (&'static str, [&'static str; 8]) {
    let bert = |[query, key, value, attended, norm]: [&'static str; 5]| {
        (
            "encoder",
            [
                query,
                key,
                value,
                attended,
                norm,
                "intermediate.dense",
                "output.dense",
                "output.LayerNorm",
            ],
        )
    };
    match family {
        Family::Bert | Family::Roberta => bert([
            "attention.self.query",
            "attention.self.key",
            "attention.self.value",
            "attention.output.dense",
            "attention.output.LayerNorm",
        ]),
        Family::MpNet => bert([
            "attention.attn.q",
            "attention.attn.k",
            "attention.attn.v",
            "attention.attn.o",
            "attention.LayerNorm",
        ]),
        Family::DistilBert => (
            "transformer",
            [
                "attention.q_lin",
                "attention.k_lin",
                "attention.v_lin",
                "attention.out_lin",
                "sa_layer_norm",
                "ffn.lin1",
                "ffn.lin2",
                "output_layer_norm",
            ],
        ),
    }
}

/// The tokenizer has so many `pieces`.
pub fn write(
    run: &Run,
    files: &Files,
    description: &Description,
    pieces: usize,
    out: &mut Writer,
) -> Result<()> {
    let tensors = &Tensors::open(files)?;
    let Shape { dim, heads, layers, inner_dim, .. } = description.parameters.shape;
    let table = "embeddings.word_embeddings.weight";
    if tensors.rows(table).is_some_and(|rows| rows < pieces) {
        return Err(files.fault(TOKENIZER, "it has more word pieces than the weights have"));
    }
    out.begin::<f32>("pieces")?;
    for first in (0..pieces).step_by(ROWS) {
        out.append(&tensors.read(table, first..pieces.min(first + ROWS), dim)?)?;
    }
    // Every text is of the first type, so that type's vector is added to each position's.
    let types = "embeddings.token_type_embeddings.weight";
    let of_type =
        tensors.rows(types).map_or(Ok(vec![0.0; dim]), |_| tensors.read(types, 0..1, dim))?;
    out.begin::<f32>("positions")?;
    for position in description.positions.clone() {
        let own =
            tensors.read("embeddings.position_embeddings.weight", position..position + 1, dim)?;
        out.append(&Vec::from_iter(own.iter().zip(&of_type).map(|(a, b)| a + b)))?;
    }
    write_norm(tensors, "embeddings.LayerNorm", dim, "norm", out)?;
    if description.family == Family::MpNet {
        out.section(
            "distances",
            &tensors.read("encoder.relative_attention_bias.weight", 0..32, heads)?,
        )?;
    }
    let (stem, names) = names(description.family);
    for layer in 0..layers {
        run.check()?;
        for (role, name) in SECTIONS.into_iter().zip(names) {
            let name = &format!("{stem}.layer.{layer}.{name}");
            let section = &format!("layer{layer}_{role}");
            match role {
                "attended_norm" | "output_norm" => write_norm(tensors, name, dim, section, out)?,
                "inner" => write_linear(tensors, name, [dim, inner_dim], section, out)?,
                "output" => write_linear(tensors, name, [inner_dim, dim], section, out)?,
                _ => write_linear(tensors, name, [dim, dim], section, out)?,
            }
        }
    }
    Ok(())
}

fn write_norm(
    tensors: &Tensors,
    name: &str,
    dim: usize,
    section: &str,
    out: &mut Writer,
) -> Result<()> {
    out.section(section, &tensors.read(&format!("{name}.weight"), 0..dim, 1)?)?;
    out.append(&tensors.read(&format!("{name}.bias"), 0..dim, 1)?)
}

fn write_linear(
    tensors: &Tensors,
    name: &str,
    [inputs, outputs]: [usize; 2],
    section: &str,
    out: &mut Writer,
) -> Result<()> {
    out.begin::<f32>(section)?;
    let mut panels = Vec::new();
    for first in (0..outputs).step_by(ROWS) {
        let rows = first..outputs.min(first + ROWS);
        let weights = tensors.read(&format!("{name}.weight"), rows.clone(), inputs)?;
        pack([inputs, rows.len()], |input, output| weights[output * inputs + input], &mut panels);
        out.append(&panels)?;
    }
    let mut biases = tensors.read(&format!("{name}.bias"), 0..outputs, 1)?;
    biases.resize(outputs.next_multiple_of(PANEL), 0.0);
    out.append(&biases)
}
