//! A pass on a cluster: the stripes of [`product::gram`], with Q and the sums in files.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::dense::Tall;
use super::kernel::{MAX_PANEL, Panel};
use super::product::{self, Operand, panels};
use crate::math::simd;
use crate::math::span::Span;
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::cluster::{Work, WorkerPool};
use crate::run::error::{IoContext, Result};
use crate::store::{Container, Writer};

/// The task of computing one stripe's part of AᵀAQ.
#[derive(Serialize, Deserialize)]
pub struct Stripe {
    matrix: PathBuf,
    spans: Vec<Span>,
    q: PathBuf,
    /// The file to write. It has a section for each panel, named by the panel's first column.
    sums: PathBuf,
}

impl Work for Stripe {
    const KIND: &str = "stripe";

    fn run(self, run: &Run) -> Result<Vec<PathBuf>> {
        let matrix = Operand::open(&self.matrix, self.spans)?;
        let file = Container::open(&self.q)?;
        let q = file.section::<f32>("q")?;
        let stride: usize = file.meta()?;
        let columns = q.len() / stride;
        run.budget.require(
            Tall::memory(columns, stride) + product::memory(columns, stride),
            "for the SVD",
        )?;
        let q = q.load()?;
        let mut space = product::workspace()?;
        let mut sums = Buffer::zeroed(columns * MAX_PANEL.min(stride))?;
        let mut out = Writer::temporary(&self.sums, &run.scratch)?;
        for panel in panels(stride) {
            let q = Panel { data: &q[panel.start..], width: panel.len(), stride };
            let sums = &mut sums[..columns * panel.len()];
            matrix.sum(run, matrix.spans(), q, &mut space, sums)?;
            out.section(&panel.start.to_string(), sums)?;
        }
        out.finish("sums", &())?;
        Ok(vec![self.sums])
    }
}

/// Z = AᵀAQ + shift Q
pub fn gram(
    run: &Run,
    workers: &WorkerPool,
    matrix: &Operand,
    q: &Tall,
    shift: f32,
    z: &mut Tall,
) -> Result<()> {
    let folder = run.temporary_folder()?;
    let columns = q.rows().len();
    let q_path = folder.path().join("q");
    let mut out = Writer::temporary(&q_path, &run.scratch)?;
    out.section("q", &q.data)?;
    out.finish("q", &q.width)?;
    let stripes =
        Vec::from_iter(matrix.stripes(columns).enumerate().map(|(index, spans)| Stripe {
            matrix: matrix.path().into(),
            spans: spans.into(),
            q: q_path.clone(),
            sums: folder.path().join(index.to_string()),
        }));
    workers.ordered(run, (&stripes, Some(simd::path())), |stripe| {
        let path = &stripes[stripe].sums;
        let file = Container::open(path)?;
        for panel in panels(q.width) {
            let sums = file.sized(&panel.start.to_string(), columns * panel.len())?.load()?;
            product::add_stripe(run, stripe, panel, &sums, q, shift, z);
        }
        std::fs::remove_file(path).cannot("remove", path)
    })
}
