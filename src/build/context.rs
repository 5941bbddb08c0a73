//! An output folder, with the threads and memory to fill its cache.

use std::sync::Arc;

use crate::release::Out;
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::cluster::WorkerPool;
use crate::run::error::Error;
use crate::train::cache::Inventory;

pub struct BuildContext {
    pub run: Run,
    pub out: Out,
    pub inventory: Inventory,
    /// The SIMD path of the processors that the stages run on.
    pub simd: String,
    /// The cluster that the stages' tasks run on, if they do not run here.
    pub cluster: Option<Arc<WorkerPool>>,
}

impl BuildContext {
    /// Adds to a refusal what would give the build enough memory.
    pub fn advise(&self, refusal: Error, enough: ByteSize) -> Error {
        let refusal = self.run.budget.advise(refusal, enough);
        match &self.cluster {
            Some(cluster) if enough.0 > cluster.model.memory => {
                let limit = (enough.0 / 7 * 10).div_ceil(1 << 20);
                refusal.remedy(format!("start workers with a memory limit of {limit}MiB or more"))
            }
            _ => refusal,
        }
    }
}
