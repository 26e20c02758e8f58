//! Sets of leaves, by position in the leaf order, in which a cluster is a run of bits.

use std::ops::{BitAnd, BitOr, Not, Range};

use crate::gh::ones;

#[derive(Clone, Copy, PartialEq)]
pub struct Bits<const W: usize>([u64; W]);

/// `array::from_fn`, which is not always inlined.
#[inline(always)]
fn words<const W: usize>(mut word_at: impl FnMut(usize) -> u64) -> [u64; W] {
    let mut words = [0; W];
    for (at, word) in words.iter_mut().enumerate() {
        *word = word_at(at);
    }
    words
}

impl<const W: usize> Bits<W> {
    pub const NONE: Self = Self([0; W]);

    #[inline(always)]
    pub fn run(range: Range<usize>) -> Self {
        let below = |end: usize, word: usize| {
            !u64::MAX.checked_shl(end.saturating_sub(64 * word) as u32).unwrap_or(0)
        };
        Self(words(|word| below(range.end, word) & !below(range.start, word)))
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        let mut len = 0;
        for word in self.0 {
            len += word.count_ones() as usize;
        }
        len
    }

    #[inline(always)]
    pub fn contains(&self, bit: usize) -> bool {
        self.0[bit / 64] >> (bit % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, bit: usize) {
        self.0[bit / 64] |= 1 << (bit % 64);
    }

    #[inline(always)]
    pub fn insert_if(&mut self, bit: usize, condition: bool) {
        self.0[bit / 64] |= u64::from(condition) << (bit % 64);
    }

    #[inline(always)]
    pub fn remove(&mut self, bit: usize) {
        self.0[bit / 64] &= !(1 << (bit % 64));
    }

    #[inline(always)]
    pub fn first(&self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        for (word, &bits) in self.0.iter().enumerate() {
            for bit in ones(bits) {
                visit(64 * word + bit);
            }
        }
    }

    /// Of the last bits of some runs, those whose run meets this set. A carry finds them all at once.
    #[inline(always)]
    pub fn runs_met(self, lasts: Self) -> Self {
        let mut carry = false;
        Self(words(|word| {
            let inner = !lasts.0[word];
            let sum;
            (sum, carry) = (self.0[word] & inner).carrying_add(inner, carry);
            (sum | self.0[word]) & lasts.0[word]
        }))
    }

    /// The run that ends at `last`, if this set holds the last bit of every run.
    #[inline(always)]
    pub fn run_ending_at(&self, last: usize) -> Range<usize> {
        let mut word = last / 64;
        let mut earlier = self.0[word] & !(u64::MAX << (last % 64));
        while earlier == 0 && word > 0 {
            word -= 1;
            earlier = self.0[word];
        }
        64 * word + 64 - earlier.leading_zeros() as usize..last + 1
    }
}

impl<const W: usize> BitAnd for Bits<W> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(words(|word| self.0[word] & other.0[word]))
    }
}

impl<const W: usize> BitOr for Bits<W> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(words(|word| self.0[word] | other.0[word]))
    }
}

impl<const W: usize> Not for Bits<W> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(words(|word| !self.0[word]))
    }
}
