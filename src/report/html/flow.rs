//! Places the stages on a grid: each to the right of its inputs, and in the first free row from theirs.

use serde::Serialize;

use crate::release::manifest::StageRecord;

#[derive(Default, Serialize)]
pub struct Flow {
    /// The column and row of each stage.
    cells: Vec<[usize; 2]>,
    /// The indices of a stage and of one that reads it.
    edges: Vec<[usize; 2]>,
    columns: usize,
    rows: usize,
}

/// Lays out stages, each of which comes after its inputs in the list.
pub fn lay_out(stages: &[StageRecord]) -> Flow {
    let mut flow = Flow::default();
    for (to, stage) in stages.iter().enumerate() {
        let inputs = (0..to).filter(|&from| stage.inputs.contains(&stages[from].name));
        let column = inputs.clone().map(|from| flow.cells[from][0] + 1).max().unwrap_or(0);
        let wanted = inputs.clone().map(|from| flow.cells[from][1]).min().unwrap_or(flow.rows);
        let row = (wanted..).find(|&row| !flow.cells.contains(&[column, row])).unwrap_or(wanted);
        flow.edges.extend(inputs.map(|from| [from, to]));
        flow.cells.push([column, row]);
        flow.columns = flow.columns.max(column + 1);
        flow.rows = flow.rows.max(row + 1);
    }
    flow
}
