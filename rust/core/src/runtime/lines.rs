//! Cache lines, so that a vector never straddles two.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use super::Buffer;
use crate::Result;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([u64; 8]);

impl Line {
    #[inline(always)]
    pub fn cells<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn cells_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Floats, by whole lines.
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
