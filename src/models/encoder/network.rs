//! The transformer of BERT and its kin, with its weights in place in the artifact's map.

use super::arithmetic::{self, Matrix, PANEL};
use super::parameters::Shape;
use crate::math::simd;
use crate::run::error::Result;
use crate::store::{Container, Section};

pub struct Network {
    shape: Shape,
    pieces: Section<f32>,
    positions: Section<f32>,
    norm: Section<f32>,
    layers: Vec<Layer>,
    /// What MPNet adds to each head's attention, by the bucket of a distance.
    distances: Option<Section<f32>>,
}

/// A linear map has its weights in panels, and then its biases. A norm has its scales, and then its shifts.
struct Layer {
    query: Section<f32>,
    key: Section<f32>,
    value: Section<f32>,
    attended: Section<f32>,
    attended_norm: Section<f32>,
    inner: Section<f32>,
    output: Section<f32>,
    output_norm: Section<f32>,
}

impl Network {
    pub fn open(file: &Container, shape: Shape) -> Result<Self> {
        let Shape { dim, inner_dim, heads, .. } = shape;
        if dim == 0 || inner_dim == 0 || !dim.is_multiple_of(heads) {
            return Err(file.damaged("its network has an impossible shape"));
        }
        let layer = |number: usize| {
            let linear = |name: &str, inputs: usize, outputs: usize| {
                let len = (inputs + 1) * outputs.next_multiple_of(PANEL);
                file.sized(&format!("layer{number}_{name}"), len)
            };
            let norm = |name: &str| file.sized(&format!("layer{number}_{name}"), 2 * dim);
            Ok(Layer {
                query: linear("query", dim, dim)?,
                key: linear("key", dim, dim)?,
                value: linear("value", dim, dim)?,
                attended: linear("attended", dim, dim)?,
                attended_norm: norm("attended_norm")?,
                inner: linear("inner", dim, inner_dim)?,
                output: linear("output", inner_dim, dim)?,
                output_norm: norm("output_norm")?,
            })
        };
        let distances = file.has("distances").then(|| file.sized("distances", 32 * heads));
        Ok(Self {
            shape,
            pieces: file.section("pieces")?,
            positions: file.section("positions")?,
            norm: file.sized("norm", 2 * dim)?,
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
            distances: distances.transpose()?,
        })
    }

    /// The last layer's state of each piece of these windows, end to end.
    pub fn states(&self, windows: &[&[u32]]) -> Result<Vec<f32>> {
        let Shape { dim, inner_dim, epsilon, .. } = self.shape;
        let mut states = Vec::new();
        for (position, &id) in windows.iter().flat_map(|ids| ids.iter().enumerate()) {
            let piece = self.pieces.get(id as usize * dim..(id as usize + 1) * dim)?;
            let position = self.positions.get(position * dim..(position + 1) * dim)?;
            states.extend(piece.iter().zip(position).map(|(a, b)| a + b));
        }
        arithmetic::normalize_rows(&mut states, self.norm.all()?, epsilon);

        let [mut queries, mut keys, mut values, mut inner, mut change] = [const { Vec::new() }; 5];
        for layer in &self.layers {
            linear(&states, &layer.query, [dim, dim], &mut queries)?;
            linear(&states, &layer.key, [dim, dim], &mut keys)?;
            linear(&states, &layer.value, [dim, dim], &mut values)?;
            let mut start = 0;
            for ids in windows {
                let own = start..start + ids.len() * dim;
                self.attend(&mut queries[own.clone()], &keys[own.clone()], &values[own.clone()])?;
                start = own.end;
            }
            linear(&queries, &layer.attended, [dim, dim], &mut change)?;
            simd::add_scaled(&mut states, 1.0, &change);
            arithmetic::normalize_rows(&mut states, layer.attended_norm.all()?, epsilon);

            linear(&states, &layer.inner, [dim, inner_dim], &mut inner)?;
            arithmetic::gelu(&mut inner);
            linear(&inner, &layer.output, [inner_dim, dim], &mut change)?;
            simd::add_scaled(&mut states, 1.0, &change);
            arithmetic::normalize_rows(&mut states, layer.output_norm.all()?, epsilon);
        }
        Ok(states)
    }

    /// Replaces the queries of one window by what each of its heads attends to.
    fn attend(&self, queries: &mut [f32], keys: &[f32], values: &[f32]) -> Result<()> {
        let Shape { dim, heads, .. } = self.shape;
        let len = queries.len() / dim;
        let width = dim / heads;
        let scale = 1.0 / (width as f32).sqrt();
        let stride = len.next_multiple_of(PANEL);
        let mut weights = vec![0.0; len * stride];
        let mut panels = Vec::new();
        for (head, first) in (0..dim).step_by(width).enumerate() {
            arithmetic::pack(
                [width, len],
                |at, key| scale * keys[key * dim + first + at],
                &mut panels,
            );
            let own = Matrix { values: &queries[first..], rows: len, columns: width, stride: dim };
            arithmetic::multiply(own, &panels, None, &mut weights, [stride, stride]);
            let distances = self.distances.as_ref().map(Section::all).transpose()?;
            for (query, row) in weights.chunks_exact_mut(stride).enumerate() {
                if let Some(distances) = distances {
                    for (key, weight) in row.iter_mut().enumerate() {
                        *weight += distances[bucket(query, key) * heads + head];
                    }
                }
                row[len..].fill(f32::MIN);
            }
            arithmetic::softmax_rows(&mut weights, stride);

            arithmetic::pack([len, width], |key, at| values[key * dim + first + at], &mut panels);
            let own = Matrix { values: &weights, rows: len, columns: len, stride };
            arithmetic::multiply(own, &panels, None, &mut queries[first..], [width, dim]);
        }
        Ok(())
    }
}

fn linear(
    rows: &[f32],
    map: &Section<f32>,
    [inputs, outputs]: [usize; 2],
    out: &mut Vec<f32>,
) -> Result<()> {
    let rows = Matrix { values: rows, rows: rows.len() / inputs, columns: inputs, stride: inputs };
    let (panels, biases) = map.all()?.split_at(inputs * outputs.next_multiple_of(PANEL));
    out.resize(rows.rows * outputs, 0.0);
    arithmetic::multiply(rows, panels, Some(biases), out, [outputs, outputs]);
    Ok(())
}

/// Each direction has 16 buckets: one for each distance below 8, and then two for each doubling.
fn bucket(query: usize, key: usize) -> usize {
    let distance = query.abs_diff(key);
    let within =
        if distance < 8 { distance } else { (distance.pow(2).ilog2() as usize + 2).min(15) };
    within + 16 * usize::from(key > query)
}
