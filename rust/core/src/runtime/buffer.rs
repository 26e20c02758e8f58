//! A zeroed array whose allocation may fail. A large one gets huge pages, committed on first use.

use std::fmt::Display;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use super::memory;
use crate::Result;

const HUGE_PAGE: usize = 2 << 20;

enum Storage<T> {
    Heap(Vec<T>),
    /// The pages, and the bytes of them that are in use.
    Mapped(MmapMut, Range<usize>),
}

pub struct Buffer<T>(Storage<T>);

impl<T: Pod> Buffer<T> {
    /// `purpose` names the buffer in the error, as for [`memory::require`].
    pub fn zeroed(len: usize, purpose: impl Display) -> Result<Self> {
        memory::require(len.saturating_mul(size_of::<T>()), &purpose)?;
        Self::allocate(len, purpose)
    }

    /// For a buffer that is seldom used to its end: only its addresses must be free now.
    pub fn reserved(len: usize, purpose: impl Display) -> Result<Self> {
        memory::require_addresses(len.saturating_mul(size_of::<T>()), &purpose)?;
        Self::allocate(len, purpose)
    }

    fn allocate(len: usize, purpose: impl Display) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let refused = || memory::refusal(bytes, &purpose);
        if bytes < 2 * HUGE_PAGE {
            return Ok(Self(Storage::Heap(bytemuck::try_zeroed_vec(len).map_err(|()| refused())?)));
        }
        // Only whole, aligned huge pages are granted, and the small faults at two ragged ends can
        // cost more than all the rest.
        let padded = bytes.saturating_add(2 * HUGE_PAGE);
        let pages =
            MmapOptions::new().len(padded).no_reserve_swap().map_anon().map_err(|_| refused())?;
        let start = pages.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        // Small pages work too, only slower.
        #[cfg(target_os = "linux")]
        pages.advise(memmap2::Advice::HugePage).ok();
        Ok(Self(Storage::Mapped(pages, start..start + bytes)))
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Heap(items) => items,
            Storage::Mapped(pages, used) => bytemuck::cast_slice(&pages[used.clone()]),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Heap(items) => items,
            Storage::Mapped(pages, used) => bytemuck::cast_slice_mut(&mut pages[used.clone()]),
        }
    }
}
