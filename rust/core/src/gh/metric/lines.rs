//! The lines under search, and which of their pairs can live with a given pair.
//!
//! A line is a point of either space, seen as a row or column of the table of all pairs. It needs a
//! partner in the other space. A set of partners for every line is a *table*. A vector holds one
//! word of each of 16 lines, so that loops run across lines whatever the size of the spaces.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::square::{LANES, Square};
use crate::gh::Pair;

/// The cache of tables is emptied at this size (benches/suites/gh.py, weighted graphs).
const CACHE_VECTORS: usize = 256 << 10;
pub const ABSENT: u32 = u32::MAX;

/// Lines to a vector, and partners to a word.
pub const BLOCK: usize = 16;
pub const WORD: usize = 32;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Vector(pub [u32; BLOCK]);

#[derive(Clone, Copy, PartialEq)]
pub struct Line {
    pub side: usize,
    pub point: u32,
}

impl Line {
    #[inline(always)]
    pub fn with(self, partner: u32) -> Pair {
        if self.side == 0 { [self.point, partner] } else { [partner, self.point] }
    }
}

#[derive(Clone)]
pub struct Lines<'a> {
    pub spaces: [&'a Square; 2],
    pub list: Vec<Line>,
    /// Each point's place in `list`, or `ABSENT`.
    pub places: [Vec<u32>; 2],
    pub words: usize,
    pub blocks: usize,
    epsilon: f64,
    /// Where the table of each line and partner is in `cache`, or `ABSENT`.
    slots: Vec<u32>,
    pub cache: Vec<Vector>,
    /// Work done on tables, for the caller to collect.
    pub steps: usize,
}

impl<'a> Lines<'a> {
    pub fn new(spaces: [&'a Square; 2]) -> Self {
        Self {
            spaces,
            list: Vec::new(),
            places: spaces.map(|space| vec![ABSENT; space.len()]),
            words: spaces[0].len().max(spaces[1].len()).div_ceil(WORD),
            blocks: 0,
            epsilon: f64::NAN,
            slots: Vec::new(),
            cache: Vec::new(),
            steps: 0,
        }
    }

    pub fn add(&mut self, line: Line) {
        self.places[line.side][line.point as usize] = self.list.len() as u32;
        self.list.push(line);
        self.blocks = self.list.len().div_ceil(BLOCK);
        self.epsilon = f64::NAN;
    }

    #[inline(always)]
    pub fn table_len(&self) -> usize {
        self.words * self.blocks
    }

    /// The vectors of a table that hold a line's words.
    #[inline(always)]
    pub fn vectors_of(&self, line: usize) -> Range<usize> {
        line / BLOCK * self.words..(line / BLOCK + 1) * self.words
    }

    /// Must be called after `add` too.
    pub fn set_epsilon(&mut self, epsilon: f64) {
        if self.epsilon != epsilon {
            self.epsilon = epsilon;
            self.forget();
        }
    }

    fn forget(&mut self) {
        self.slots.clear();
        self.slots.resize(self.list.len() * self.words * WORD, ABSENT);
        self.cache.clear();
        self.steps += self.slots.len() / 8;
    }

    /// Empties the cache if it is full, after which earlier results of `compatible` are void.
    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.cache.len() > CACHE_VECTORS {
            self.forget();
        }
    }

    /// Where `cache` has the table of all pairs that can live with the pair `(line, partner)`.
    #[inline(always)]
    pub fn compatible<S: Simd>(&mut self, simd: S, line: usize, partner: u32) -> usize {
        let Line { side, point } = self.list[line];
        // A pair lies on two lines; the first one keeps its table.
        let key = match self.places[1 - side][partner as usize] as usize {
            across if across < line => across * self.words * WORD + point as usize,
            _ => line * self.words * WORD + partner as usize,
        };
        if self.slots[key] == ABSENT {
            self.slots[key] = self.cache.len() as u32;
            self.append_table(simd, self.list[line].with(partner));
        }
        self.slots[key] as usize
    }

    #[inline(always)]
    fn append_table<S: Simd>(&mut self, simd: S, pair: Pair) {
        let start = self.cache.len();
        self.cache.resize(start + self.table_len(), Vector::default());
        let table = &mut self.cache[start..];
        let rows = [self.spaces[0].row(pair[0]), self.spaces[1].row(pair[1])];
        for (place, line) in self.list.iter().enumerate() {
            let centre = rows[line.side][line.point as usize];
            let vectors = &mut table[place / BLOCK * self.words..];
            for (vector, distances) in vectors.iter_mut().zip(rows[1 - line.side].chunks(WORD)) {
                vector.0[place % BLOCK] = near(simd, distances, centre, self.epsilon);
            }
        }
        self.steps += 24 * self.table_len();
    }
}

/// One bit for each of a word's distances: is it within `epsilon` of `centre`?
#[inline(always)]
fn near<S: Simd>(simd: S, distances: &[f64], centre: f64, epsilon: f64) -> u32 {
    let mut bits = 0;
    let vectors = distances.as_chunks::<LANES>().0;
    for at in 0..WORD / LANES {
        let Some(vector) = vectors.get(at) else { break };
        let gaps = (f64x8::from_slice(simd, vector) - centre).abs();
        bits |= (gaps.simd_le(epsilon).to_bitmask() as u32) << (at * LANES);
    }
    bits
}
