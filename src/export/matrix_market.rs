//! A sparse matrix in Matrix Market's coordinate format, with the labels of its rows and columns.

use std::io::Write;

use super::target::Targets;
use super::{Report, push_number};
use crate::math::span::Span;
use crate::math::sparse::{Shape, Sparse};
use crate::models::{Artifact, Contents, WordId};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;

pub fn write(
    run: &Run,
    model: &Artifact,
    matrix: &Sparse,
    targets: &mut Targets,
) -> Result<Report> {
    let Shape { rows, columns } = matrix.shape;
    let word = |id: usize| model.vocabulary.word(WordId(id as u32)).map(str::to_owned);
    if let Contents::DocumentsByWords(_) = model.contents() {
        targets.labels("rows.txt", (1..=rows).map(|position| Ok(position.to_string())))?;
        targets.labels("columns.txt", (0..columns).map(word))?;
    } else {
        let has_sides = model.header.settings["directional"] != false;
        let context = |column: usize| {
            if has_sides {
                Ok(format!("{}:{}", ["left", "right"][column % 2], word(column / 2)?))
            } else {
                word(column)
            }
        };
        targets.labels("rows.txt", (0..rows).map(word))?;
        targets.labels("columns.txt", (0..columns).map(context))?;
    }
    let render = |_: &mut (), span: Span| {
        let mut text = Vec::new();
        for (cells, row) in matrix.block(&span)?.rows().zip(span.rows.start + 1..) {
            for cell in cells {
                write!(text, "{row} {} ", u64::from(cell.column) + 1)
                    .expect("memory takes any write");
                push_number(&mut text, cell.value);
                text.push(b'\n');
            }
        }
        run.progress.advance(span.items.len() as u64);
        Ok(text)
    };
    run.progress.step("exporting", matrix.cells() as u64, Measure::Cells);
    targets.main(&mut |out| {
        out.write(format!(
            "%%MatrixMarket matrix coordinate real general\n{rows} {columns} {}\n",
            matrix.cells()
        ))?;
        run.ordered(
            run.threads,
            matrix.spans()?.into_iter().map(Ok),
            || Ok(()),
            render,
            |text| out.write(text),
        )
    })?;
    Ok(Report { rows, columns, ..Report::default() })
}
