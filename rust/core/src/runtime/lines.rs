//! Floats whose vectors never straddle two cache lines.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use super::Buffer;
use crate::Result;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f64; 8]);

pub struct Lines(Buffer<Line>);

impl Lines {
    /// `len` is a multiple of eight.
    pub fn zeroed(len: usize, purpose: &str) -> Result<Self> {
        Buffer::zeroed(len / 8, purpose).map(Self)
    }
}

impl Deref for Lines {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Lines {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
