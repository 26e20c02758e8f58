//! The instruction set, chosen once at run time.
//!
//! `ULTRALINK_SIMD=baseline` or `avx2` lowers it, so that one machine can test every path.

use std::sync::OnceLock;

pub use fearless_simd::Level;
use fearless_simd::{f64x8, mask64x8, prelude::*};

/// How many cells ahead to prefetch in a row too short for the processor to get into its stride.
pub const STREAM_AHEAD: usize = 256;

#[inline]
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| {
        let best = Level::new();
        match std::env::var("ULTRALINK_SIMD").as_deref() {
            Ok("baseline") => Level::baseline(),
            #[cfg(target_arch = "x86_64")]
            Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        }
    })
}

/// Evaluates an expression compiled for the best instruction set: `vectorized!(simd => f(simd))`,
/// or `vectorized!(f())` to leave the vectors to the compiler.
///
/// Whatever it calls must be `#[inline(always)]`, or that part is compiled for the baseline.
#[macro_export]
macro_rules! vectorized {
    ($simd:ident => $work:expr) => {{
        let level = $crate::runtime::simd::level();
        // SSE4.2 gets no copy of its own: it gains little and every copy costs build time.
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx512() {
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work)
        } else if let Some($simd) = level.as_avx2() {
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work)
        } else {
            let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work)
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $work);
        result
    }};
    ($work:expr) => {
        $crate::vectorized!(_simd => $work)
    };
}

/// The positions of the ones in a comparison's bit mask, in ascending order.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    (0..mask.count_ones()).map(move |_| {
        let position = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        position
    })
}

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch never faults and changes nothing that the program can read.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Writes one cell for each of `rows`, at its `place`. Each is a cache miss unless fetched early.
#[inline(always)]
pub fn write_column<R: Copy>(
    cells: &mut [f64],
    rows: &[R],
    place: impl Fn(R) -> usize,
    value: impl Fn(&[f64], R) -> f64,
) {
    const AHEAD: usize = 24;
    for (at, &row) in rows.iter().enumerate() {
        if let Some(&later) = rows.get(at + AHEAD) {
            prefetch(cells.as_ptr().wrapping_add(place(later)));
        }
        cells[place(row)] = value(cells, row);
    }
}

/// Moves the cells of `row` whose bit in `keep` is set to its front, and returns their number.
pub fn compact(row: &mut [f64], keep: &[u8]) -> usize {
    crate::vectorized!(simd => {
        let (whole, mut kept) = (row.len() / 8, 0);
        for (lane, &bits) in keep[..whole].iter().enumerate() {
            prefetch(row.as_ptr().wrapping_add(8 * lane + STREAM_AHEAD));
            let cells = f64x8::from_slice(simd, &row[8 * lane..][..8]);
            cells.compress(mask64x8::from_bitmask(simd, bits.into())).store_slice(&mut row[kept..][..8]);
            kept += bits.count_ones() as usize;
        }
        for at in 8 * whole..row.len() {
            row[kept] = row[at];
            kept += usize::from(keep[whole] >> (at % 8) & 1);
        }
        kept
    })
}
