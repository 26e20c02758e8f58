//! Random numbers that are looked up by index, so that any thread can draw any of them.

#[derive(Clone, Copy)]
pub struct Draws(u64);

impl Draws {
    pub fn new(seed: u64) -> Self {
        Self(Self(0).bits(seed))
    }

    /// An independent sequence for each index.
    pub fn branch(self, index: u64) -> Self {
        Self(self.bits(index))
    }

    /// The generator SplitMix64 of Steele, Lea and Flood, at step `index`.
    #[inline(always)]
    fn bits(self, index: u64) -> u64 {
        let bits = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(self.0);
        let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    }

    /// Uniform on [−1, 1).
    #[inline(always)]
    pub fn signed(self, index: u64) -> f64 {
        f64::from_bits(self.bits(index) >> 12 | 2f64.to_bits()) - 3.0
    }

    /// Uniform on `0..bound`.
    #[inline]
    pub fn below(self, index: usize, bound: usize) -> usize {
        ((u128::from(self.bits(index as u64)) * bound as u128) >> 64) as usize
    }

    /// Moves a uniform sample of `count` items to the front, in random order.
    pub fn shuffle<T>(self, items: &mut [T], count: usize) {
        for at in 0..count {
            items.swap(at, at + self.below(at, items.len() - at));
        }
    }
}
