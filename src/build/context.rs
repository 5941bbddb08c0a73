//! An output folder, with the threads and memory to fill its cache.

use crate::release::Out;
use crate::run::Run;
use crate::train::cache::Inventory;

pub struct BuildContext {
    pub run: Run,
    pub out: Out,
    pub inventory: Inventory,
    /// The SIMD path of the processors that the stages run on.
    pub simd: String,
}
