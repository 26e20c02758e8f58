//! The memory layout and the loops that every tile kernel shares.
//!
//! A *strip* holds as many points as fit in one cache line, transposed: its k-th line has the k-th
//! value of each. A kernel keeps a block of rows × strips in registers and runs once along the
//! columns, so each lane sums its own pair from left to right.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::runtime::{Buffer, Line};
use crate::{Result, vectorized};

/// The most rows in a tile.
pub const TILE_ROWS: usize = 8;
/// The most strips in a block.
const BLOCK_STRIPS: usize = 2;
/// Strips stay in the second-level cache while rows stream past ("single, 10,000 × 384").
const CACHED_BYTES: usize = 768 << 10;
/// Keeps a tile of results in the first-level cache.
const MAX_STRIPS: usize = 32;
/// With fewer, converting a row costs more than the cache misses that they save.
const MIN_STRIPS: usize = 8;
const STRETCH: usize = 128;

pub trait Kernel: Copy {
    type Cell: Pod;
    /// Whether a step needs so many registers that the block must be small.
    const IS_LONG: bool = false;

    /// Writes the results of `rows[r]` against `strips[c]` to `out.cells(r, c)`.
    fn block<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        rows: [&[Self::Cell]; R],
        strips: [&[Line]; C],
        out: Block,
    );
}

/// The part of a tile that starts at the row `top` and the strip `left`.
pub struct Block<'a> {
    lines: &'a mut [Line],
    stride: usize,
    pub top: usize,
    pub left: usize,
}

impl Block<'_> {
    #[inline(always)]
    pub fn cells<T: Pod>(&mut self, r: usize, c: usize) -> &mut [T] {
        self.lines[(self.top + r) * self.stride + self.left + c].cells_mut()
    }
}

/// Results for [`TILE_ROWS`] rows against every lane of some strips.
pub struct Tile {
    lines: Vec<Line>,
    stride: usize,
}

impl Tile {
    pub fn new<T>(n_points: usize) -> Self {
        let strips = (n_points * size_of::<T>()).div_ceil(size_of::<Line>());
        let stride = strips.next_multiple_of(BLOCK_STRIPS);
        Self { lines: vec![Line::zeroed(); TILE_ROWS * stride], stride }
    }

    /// One result per lane. Those past the last point mean nothing.
    #[inline(always)]
    pub fn row<T: Pod>(&self, row: usize) -> &[T] {
        bytemuck::cast_slice(&self.lines[row * self.stride..][..self.stride])
    }

    #[inline(always)]
    pub fn row_mut<T: Pod>(&mut self, row: usize) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines[row * self.stride..][..self.stride])
    }
}

/// Some points as strips, and room for the rows that are to be measured against them.
pub struct Strips<T> {
    lines: Buffer<Line>,
    n_strips: usize,
    /// Cells per point.
    depth: usize,
    rows: Buffer<T>,
    n_rows: usize,
}

impl<T: Pod> Strips<T> {
    pub const LANES: usize = size_of::<Line>() / size_of::<T>();

    /// How many points of `depth` cells are best taken at once.
    pub fn width(depth: usize) -> usize {
        let strips = CACHED_BYTES / size_of::<Line>() / depth.max(1);
        strips.clamp(MIN_STRIPS, MAX_STRIPS) / BLOCK_STRIPS * BLOCK_STRIPS * Self::LANES
    }

    /// `load` writes the cells of the given points, one point after another.
    pub fn new(
        points: &[u32],
        depth: usize,
        load: &mut dyn FnMut(&[u32], &mut [T]),
    ) -> Result<Self> {
        let n_strips = points.len().div_ceil(Self::LANES);
        let mut lines = Buffer::<Line>::zeroed(n_strips * depth, "a tile of observations")?;
        let mut rows = Buffer::zeroed(Self::LANES * depth, "a tile of observations")?;
        for (points, strip) in points.chunks(Self::LANES).zip(lines.chunks_mut(depth.max(1))) {
            load(points, &mut rows[..points.len() * depth]);
            // A stretch of lines stays in the first-level cache until all its lanes are written.
            for (lines, start) in strip.chunks_mut(STRETCH).zip((0..).step_by(STRETCH)) {
                for lane in 0..points.len() {
                    let cells = &rows[lane * depth + start..][..lines.len()];
                    for k in 0..lines.len() {
                        lines[k].cells_mut()[lane] = cells[k];
                    }
                }
            }
        }
        Ok(Self { lines, n_strips, depth, rows, n_rows: 0 })
    }

    pub fn tile(&self) -> Tile {
        Tile::new::<T>(self.n_strips * Self::LANES)
    }

    /// The place for the cells of the next tile's rows.
    pub fn rows_mut(&mut self, n_rows: usize) -> &mut [T] {
        assert!(n_rows <= TILE_ROWS);
        self.n_rows = n_rows;
        &mut self.rows[..n_rows * self.depth]
    }

    /// Fills the tile, from the lane `first` on.
    #[inline(never)]
    pub fn run<K: Kernel<Cell = T>>(&self, kernel: K, first: usize, tile: &mut Tile) {
        vectorized!(simd => self.run_with(simd, kernel, first / Self::LANES, tile));
    }

    #[inline(always)]
    fn run_with<S: Simd, K: Kernel<Cell = T>>(
        &self,
        simd: S,
        kernel: K,
        first: usize,
        tile: &mut Tile,
    ) {
        // A line is one register of 32 under AVX-512, and two or four registers elsewhere.
        if const { S::u8s::LEN == size_of::<Line>() && !K::IS_LONG } {
            self.run_blocks::<S, K, TILE_ROWS, BLOCK_STRIPS>(simd, kernel, first, tile);
        } else {
            self.run_blocks::<S, K, 4, 1>(simd, kernel, first, tile);
        }
    }

    #[inline(always)]
    fn run_blocks<S: Simd, K: Kernel<Cell = T>, const R: usize, const C: usize>(
        &self,
        simd: S,
        kernel: K,
        first: usize,
        tile: &mut Tile,
    ) {
        let (depth, all_lines, all_rows) = (self.depth, &*self.lines, &*self.rows);
        for left in (first / C * C..self.n_strips).step_by(C) {
            let mut strips = [&all_lines[..0]; C];
            for (c, strip) in strips.iter_mut().enumerate() {
                // A block that overhangs repeats the last strip, into the tile's spare lines.
                *strip = &all_lines[(left + c).min(self.n_strips - 1) * depth..][..depth];
            }
            for top in (0..self.n_rows).step_by(R) {
                let mut rows = [&all_rows[..0]; R];
                for (r, row) in rows.iter_mut().enumerate() {
                    *row = &all_rows[(top + r) * depth..][..depth];
                }
                kernel.block(
                    simd,
                    rows,
                    strips,
                    Block { lines: &mut tile.lines, stride: tile.stride, top, left },
                );
            }
        }
    }
}

/// Evaluates a statement for each index below a constant of at most 8, without a loop, so that
/// arrays of vectors stay in registers.
macro_rules! unrolled {
    ($index:ident < $count:expr => $work:expr) => {
        unrolled!(@each $index, $count, $work, 0 1 2 3 4 5 6 7)
    };
    (@each $index:ident, $count:expr, $work:expr, $($value:literal)*) => {{$(
        if const { $count > $value } {
            let $index: usize = std::convert::identity($value);
            $work;
        }
    )*}};
}
pub(crate) use unrolled;
