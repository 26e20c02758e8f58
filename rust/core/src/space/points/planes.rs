//! Discrete values as bit planes, so that one instruction compares 512 columns.
//!
//! Columns are taken 64 at a time. Plane k of such a *group* is a word with bit k of each column's
//! code, and two rows differ where any plane does. Bits that never vary get no plane, and wide
//! values, such as hashes, are first replaced by short codes. Codes are only ever compared for
//! equality, so nothing that is reported depends on them.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use rustc_hash::FxHashMap;

use super::Table;
use super::strips::unrolled;
use crate::runtime::{Buffer, Job, parallel};
use crate::{Result, vectorized};

const GROUP: usize = u64::BITS as usize;
/// Short codes take about this many planes.
const SHORT_PLANES: usize = 8;
/// Hashing pays once rows × planes saved exceeds this for each column ("pdist, hamming").
const WORTH_HASHING: usize = 600;
/// Up to this many rows, comparing them all is cheaper than hashing.
const COMPARED_ROWS: usize = 64;
const ROWS_AT_ONCE: usize = 1 << 10;

/// What is kept of each column.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// One bit: whether the value is other than 0.
    pub presence: bool,
    pub identity: bool,
    /// Whether all values are whole numbers that fit in 64 bits.
    pub are_whole: bool,
}

/// Each row is its words of presence, one per group, if they are wanted, and then its planes.
pub struct Planes {
    words: Buffer<u64>,
    /// Words per row.
    pub depth: usize,
    pub presence_words: usize,
    /// The number of planes in each group, if identity is wanted.
    pub group_planes: Vec<u8>,
}

impl Planes {
    pub fn of_values(table: &Table, wanted: Wanted, job: &Job) -> Result<Self> {
        let n = table.n_rows();
        let firsts = (0..table.n_columns()).step_by(GROUP);
        let groups = parallel::map(firsts, |first| Group { table, first, wanted, job }.encode())?;
        let presence = usize::from(wanted.presence);
        let presence_words = presence * groups.len();
        let depth = groups.iter().map(|words| words.len() / n).sum::<usize>();
        let group_planes: Vec<u8> = match wanted.identity {
            true => groups.iter().map(|words| (words.len() / n - presence) as u8).collect(),
            false => Vec::new(),
        };
        let mut words = Buffer::zeroed(n * depth, "the encoded observations")?;
        let chunks = words.chunks_mut(ROWS_AT_ONCE * depth.max(1));
        parallel::for_each(chunks.zip((0..).step_by(ROWS_AT_ONCE)), |(chunk, top)| {
            let mut place = presence_words;
            for (g, group) in groups.iter().enumerate().filter(|(_, group)| !group.is_empty()) {
                let len = group.len() / n;
                for (row, from) in chunk.chunks_mut(depth).zip(group[top * len..].chunks(len)) {
                    if wanted.presence {
                        row[g] = from[0];
                    }
                    row[place..].iter_mut().zip(&from[presence..]).for_each(|(a, b)| *a = *b);
                }
                place += len - presence;
            }
            job.check()
        })?;
        Ok(Self { words, depth, presence_words, group_planes })
    }

    /// For `n` rows that are bits of presence already.
    pub fn of_bits(bytes: &[u8], n: usize, job: &Job) -> Result<Self> {
        let len = bytes.len() / n;
        let depth = len.div_ceil(size_of::<u64>());
        let mut words = Buffer::<u64>::zeroed(n * depth, "the encoded observations")?;
        for (row, bytes) in words.chunks_mut(depth).zip(bytes.chunks(len)) {
            bytemuck::cast_slice_mut(row)[..len].copy_from_slice(bytes);
            job.check()?;
        }
        Ok(Self { words, depth, presence_words: depth, group_planes: Vec::new() })
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.depth..][..self.depth]
    }

    #[inline]
    pub fn presence(&self, row: usize) -> &[u64] {
        &self.row(row)[..self.presence_words]
    }

    /// Writes the given rows, one after another.
    pub fn load(&self, rows: &[u32], out: &mut [u64]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(self.depth.max(1))) {
            out.copy_from_slice(self.row(row as usize));
        }
    }
}

/// The columns `first..first + GROUP`.
struct Group<'a> {
    table: &'a Table<'a>,
    first: usize,
    wanted: Wanted,
    job: &'a Job,
}

impl Group<'_> {
    /// For each row, its word of presence if wanted, then its planes.
    fn encode(&self) -> Result<Buffer<u64>> {
        let n = self.table.n_rows();
        let read = |row: usize, ids: &mut [u64; GROUP]| self.read(row, ids);
        let varying = if self.wanted.identity { self.varying_bits()? } else { 0 };
        let saved = (varying.count_ones() as usize).saturating_sub(SHORT_PLANES);
        let (codes, highest) = match n {
            ..=COMPARED_ROWS if 4 * saved > n => self.codes_by_comparing()?,
            _ if n * saved >= WORTH_HASHING * self.columns().len() => self.codes_by_hashing()?,
            _ => return self.transpose(varying, &read),
        };
        self.transpose(u64::MAX >> u64::from(highest).leading_zeros(), &|row, ids| {
            ids.iter_mut().zip(&codes[row * GROUP..]).for_each(|(id, &code)| *id = code.into());
        })
    }

    fn columns(&self) -> Range<usize> {
        self.first..self.table.n_columns().min(self.first + GROUP)
    }

    #[inline(never)]
    fn read(&self, row: usize, ids: &mut [u64; GROUP]) {
        vectorized!(self.table.ids(row, self.columns(), self.wanted.are_whole, ids));
    }

    fn varying_bits(&self) -> Result<u64> {
        let (mut top, mut ids, mut varying) = ([0; GROUP], [0; GROUP], [0; GROUP]);
        self.read(0, &mut top);
        for row in 1..self.table.n_rows() {
            self.read(row, &mut ids);
            vectorized!(for k in 0..GROUP {
                varying[k] |= ids[k] ^ top[k];
            });
            self.job.check()?;
        }
        Ok(varying.into_iter().fold(0, |all, bits| all | bits))
    }

    /// Numbers each column's values from 1, leaving 0 as it is. Also returns the highest code.
    fn codes_by_hashing(&self) -> Result<(Buffer<u32>, u32)> {
        let mut codes = Buffer::zeroed(self.table.n_rows() * GROUP, "the encoded observations")?;
        let mut known = vec![FxHashMap::from_iter([(0, 0)]); self.columns().len()];
        let mut ids = [0; GROUP];
        for (row, codes) in codes.chunks_mut(GROUP).enumerate() {
            self.read(row, &mut ids);
            for ((code, id), known) in codes.iter_mut().zip(ids).zip(&mut known) {
                let next = known.len() as u32;
                *code = *known.entry(id).or_insert(next);
            }
            self.job.check()?;
        }
        Ok((codes, known.iter().fold(1, |most, known| most.max(known.len() as u32 - 1))))
    }

    /// The same, where a code is the number of the first row that has the value.
    fn codes_by_comparing(&self) -> Result<(Buffer<u32>, u32)> {
        let n = self.table.n_rows();
        let mut codes = Buffer::zeroed(n * GROUP, "the encoded observations")?;
        let mut ids = vec![[0; GROUP]; n + 1];
        for (row, codes) in codes.chunks_mut(GROUP).enumerate() {
            self.read(row, &mut ids[row + 1]);
            vectorized!(simd => {
                let own = ids[row + 1].as_chunks::<8>().0;
                let mut firsts = [u64x8::splat(simd, 0); GROUP / 8];
                for earlier in (0..=row + 1).rev() {
                    let code = u64x8::splat(simd, earlier as u64);
                    unrolled!(v < GROUP / 8 => {
                        let theirs = u64x8::from_slice(simd, &ids[earlier][8 * v..][..8]);
                        let is_same = theirs.simd_eq(u64x8::load_array_ref(simd, &own[v]));
                        firsts[v] = is_same.select(code, firsts[v]);
                    });
                }
                unrolled!(v < GROUP / 8 => for lane in 0..8 {
                    codes[8 * v + lane] = firsts[v].to_array()[lane] as u32;
                });
            });
        }
        Ok((codes, n as u32))
    }

    fn transpose(&self, bits: u64, read: &dyn Fn(usize, &mut [u64; GROUP])) -> Result<Buffer<u64>> {
        let planes = (0..u64::BITS).map(|k| bits & 1 << k).filter(|&mask| mask != 0);
        let masks: Vec<u64> =
            self.wanted.presence.then_some(!0).into_iter().chain(planes).collect();
        let mut words =
            Buffer::zeroed(self.table.n_rows() * masks.len(), "the encoded observations")?;
        let mut ids = [0; GROUP];
        for (row, words) in words.chunks_mut(masks.len().max(1)).enumerate() {
            read(row, &mut ids);
            vectorized!(simd => for (word, &mask) in words.iter_mut().zip(&masks) {
                *word = plane(simd, &ids, mask);
            });
            self.job.check()?;
        }
        Ok(words)
    }
}

/// One bit for each id: whether it has any bit of `mask`.
#[inline(always)]
fn plane<S: Simd>(simd: S, ids: &[u64; GROUP], mask: u64) -> u64 {
    let mut absent = 0;
    for (k, ids) in ids.as_chunks::<8>().0.iter().enumerate() {
        absent |= (u64x8::from_slice(simd, ids) & mask).simd_eq(0).to_bitmask() << (8 * k);
    }
    !absent
}
