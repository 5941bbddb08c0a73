//! The short tokens that queries have had, so that each is searched for in the vocabulary only once.

use std::sync::OnceLock;

use crate::math::simd;
use crate::models::WordId;
use crate::run::error::Result;
use crate::store::lookup::join;
use crate::text::Packed;

const BITS: u32 = 14;

type Slot = OnceLock<([u64; 2], Option<WordId>)>;

/// A bucket keeps the first two tokens that reach it, which are likely to be common ones.
#[derive(Default)]
#[repr(align(64))]
struct Bucket([Slot; 2]);

#[derive(Default)]
pub struct Memo(OnceLock<Box<[Bucket]>>);

impl Memo {
    #[inline]
    fn bucket(&self, key: [u64; 2]) -> &Bucket {
        let buckets = self.0.get_or_init(|| (0..1 << BITS).map(|_| Bucket::default()).collect());
        &buckets[(join(join(0, key[0]), key[1]) >> (64 - BITS)) as usize]
    }

    #[inline]
    pub fn prefetch(&self, token: Packed) {
        simd::prefetch(self.bucket(bytemuck::cast(token.0)));
    }

    #[inline]
    pub fn get(
        &self,
        token: Packed,
        find: impl FnOnce() -> Result<Option<WordId>>,
    ) -> Result<Option<WordId>> {
        let key = bytemuck::cast(token.0);
        for slot in &self.bucket(key).0 {
            match slot.get() {
                Some(&(known, id)) if known == key => return Ok(id),
                Some(_) => {}
                None => return find().inspect(|&id| _ = slot.set((key, id))),
            }
        }
        find()
    }
}
