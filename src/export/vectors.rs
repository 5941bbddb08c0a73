//! Word vectors as word2vec's two formats, NumPy's, safetensors and the Embedding Projector's.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use half::f16;
use serde_json::json;

use super::target::Targets;
use super::{Format, Options, Precision, Report, push_number};
use crate::models::{Artifact, Vectors, WordId};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;

pub fn write(
    run: &Run,
    model: &Artifact,
    vectors: &Vectors,
    options: Options,
    targets: &mut Targets,
) -> Result<Report> {
    let rows =
        model.vocabulary.len().min(options.max_words.map_or(usize::MAX, |most| most as usize));
    let mut report = Report { rows, columns: vectors.dim, ..Report::default() };
    let respelt = respell(model, rows, options, &mut report.warnings)?;
    let word = |id: usize| {
        respelt.get(&id).map_or_else(|| model.vocabulary.word(WordId(id as u32)), |word| Ok(word))
    };
    let labels = (0..rows).map(|id| word(id).map(str::to_owned));
    match options.format {
        Format::Npy | Format::Safetensors => targets.labels("vocab.txt", labels)?,
        Format::Projector => targets.labels("metadata.tsv", labels)?,
        _ => {}
    }
    let render = |_: &mut (), part: Range<usize>| {
        let mut bytes = Vec::new();
        for (row, id) in vectors.read(part.clone())?.chunks_exact(vectors.dim).zip(part.clone()) {
            push_row(&mut bytes, word(id)?, row, options)?;
        }
        run.progress.advance(part.len() as u64);
        Ok(bytes)
    };
    run.progress.step("exporting", rows as u64, Measure::Words);
    targets.main(&mut |out| {
        out.write(header(rows, vectors.dim, options))?;
        run.ordered(
            run.threads,
            vectors.parts(rows).map(Ok),
            || Ok(()),
            render,
            |bytes| out.write(bytes),
        )
    })?;
    Ok(report)
}

/// New spellings for the words with a space, if those were asked for. None equals another word.
fn respell(
    model: &Artifact,
    rows: usize,
    options: Options,
    warnings: &mut Vec<String>,
) -> Result<BTreeMap<usize, String>> {
    let mut respelt = BTreeMap::new();
    let mut taken = HashSet::new();
    for id in 0..rows {
        let word = model.vocabulary.word(WordId(id as u32))?;
        if !word.contains(' ') {
            continue;
        }
        if !options.underscores {
            let remedy = "add --underscores to write them with `_`";
            match options.format {
                Format::Word2vecBinary => {
                    return Err(Error::usage(format!(
                        "this format cannot hold words with a space, such as {word:?}"
                    ))
                    .remedy(remedy));
                }
                Format::Word2vecText => warnings.push(format!(
                    "gensim cannot read words with a space, such as {word:?}; {remedy}"
                )),
                _ => {}
            }
            break;
        }
        let mut spelling = word.replace(' ', "_");
        while model.vocabulary.id(&spelling)?.is_some() || !taken.insert(spelling.clone()) {
            spelling.push('_');
        }
        respelt.insert(id, spelling);
    }
    Ok(respelt)
}

fn header(rows: usize, dim: usize, options: Options) -> Vec<u8> {
    let size = if options.precision == Precision::F16 { 2 } else { 4 };
    // Both formats pad their header with spaces, so that the array is aligned.
    let padded = |text: String, others: usize| {
        format!("{text:0$}", (text.len() + others).next_multiple_of(64) - others)
    };
    match options.format {
        Format::Npy => {
            let text = format!(
                "{{'descr': '<f{size}', 'fortran_order': False, 'shape': ({rows}, {dim})}}"
            );
            let text = padded(text, 11) + "\n";
            [b"\x93NUMPY\x01\0", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
        }
        Format::Safetensors => {
            let tensor = json!({ "dtype": format!("F{}", 8 * size), "shape": [rows, dim], "data_offsets": [0, rows * dim * size] });
            let text = padded(json!({ "embeddings": tensor }).to_string(), 8);
            [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
        }
        Format::Projector => Vec::new(),
        _ => format!("{rows} {dim}\n").into_bytes(),
    }
}

fn push_row(bytes: &mut Vec<u8>, word: &str, row: &[f32], options: Options) -> Result<()> {
    if matches!(options.format, Format::Word2vecText | Format::Word2vecBinary) {
        bytes.extend(word.bytes().chain([b' ']));
    }
    match options.format {
        Format::Word2vecText | Format::Projector => {
            for &value in row {
                push_number(bytes, value);
                bytes.push(if options.format == Format::Projector { b'\t' } else { b' ' });
            }
            bytes.pop();
        }
        _ if options.precision == Precision::F32 => {
            bytes.extend_from_slice(bytemuck::cast_slice(row))
        }
        _ if row.iter().any(|value| value.abs() > f16::MAX.to_f32()) => {
            return Err(Error::usage(format!("the vector of {word:?} is too large for f16"))
                .remedy("leave --precision out"));
        }
        _ => bytes.extend(row.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes())),
    }
    if !matches!(options.format, Format::Npy | Format::Safetensors) {
        bytes.push(b'\n');
    }
    Ok(())
}
