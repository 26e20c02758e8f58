//! The lines under search, and which of their pairs can live with a given pair.
//!
//! A line is a point of either space, seen as a row or column of the table of all pairs. It needs a
//! partner in the other space. A set of partners for every line is a *table*. A vector holds one
//! word of each of 16 lines, so that loops run across lines whatever the size of the spaces.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::Simd;

use super::coarse::{Coarse, Window};
use super::square::Square;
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
    coarse: &'a Coarse<'a>,
    pub list: Vec<Line>,
    /// Each point's place in `list`, or `ABSENT`.
    pub places: [Vec<u32>; 2],
    pub words: usize,
    pub blocks: usize,
    epsilon: f64,
    /// For each line and partner, where its table is in `cache`, and how many lines it has so far.
    slots: Vec<[u32; 2]>,
    /// The vectors set aside for a table, which leaves room for lines to come.
    stride: usize,
    pub cache: Vec<Vector>,
    used: usize,
    /// Work done on tables, for the caller to collect.
    pub steps: usize,
}

impl<'a> Lines<'a> {
    pub fn new(coarse: &'a Coarse<'a>) -> Self {
        let spaces = coarse.spaces;
        Self {
            spaces,
            coarse,
            list: Vec::new(),
            places: spaces.map(|space| vec![ABSENT; space.len()]),
            words: spaces[0].len().max(spaces[1].len()).div_ceil(WORD),
            blocks: 0,
            epsilon: f64::NAN,
            slots: Vec::new(),
            stride: 0,
            used: 0,
            cache: Vec::new(),
            steps: 0,
        }
    }

    pub fn add(&mut self, line: Line) {
        self.places[line.side][line.point as usize] = self.list.len() as u32;
        self.list.push(line);
        self.blocks = self.list.len().div_ceil(BLOCK);
        self.slots.resize(self.list.len() * self.words * WORD, [0; 2]);
        if self.table_len() > self.stride {
            self.stride = (self.blocks + self.blocks / 3) * self.words;
            self.epsilon = f64::NAN;
        }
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
        self.slots.fill([0; 2]);
        self.used = 0;
        self.steps += self.slots.len() / 8;
    }

    /// Empties the cache if it is full, after which earlier results of `compatible` are void.
    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.used > CACHE_VECTORS {
            self.forget();
        }
    }

    /// Where `cache` has the table of all pairs that can live with the pair `(line, partner)`.
    /// Bits that stand for no line or no partner mean nothing.
    #[inline(always)]
    pub fn compatible<S: Simd>(&mut self, simd: S, line: usize, partner: u32) -> usize {
        let Line { side, point } = self.list[line];
        // A pair lies on two lines; the first one keeps its table.
        let across = self.places[1 - side][partner as usize] as usize;
        let (first, other) = select_unpredictable(across < line, (across, point), (line, partner));
        let key = first * self.words * WORD + other as usize;
        let [mut start, known] = self.slots[key].map(|value| value as usize);
        if known < self.list.len() {
            if known == 0 {
                start = self.used;
                self.used += self.stride;
                self.cache.resize(self.cache.len().max(self.used), Vector::default());
            }
            self.slots[key] = [start as u32, self.list.len() as u32];
            let pair = self.list[line].with(partner);
            simd.vectorize(
                #[inline(always)]
                || self.complete_table(simd, pair, start, known),
            );
        }
        start
    }

    #[inline(always)]
    fn complete_table<S: Simd>(&mut self, simd: S, pair: Pair, start: usize, known: usize) {
        let table = &mut self.cache[start..];
        let rows = [self.coarse.row(0, pair[0]), self.coarse.row(1, pair[1])];
        let epsilon = (self.epsilon, self.coarse.round(self.epsilon));
        for place in known..self.list.len() {
            let Line { side, point } = self.list[place];
            let (own, other) = (rows[side], rows[1 - side]);
            let centre = (own.exact[point as usize], own.rounded[point as usize]);
            let vectors = &mut table[place / BLOCK * self.words..][..other.rounded.len() / WORD];
            for (word, vector) in vectors.iter_mut().enumerate() {
                vector.0[place % BLOCK] = Window { centre, epsilon }.word(simd, other, word);
            }
        }
        self.steps += (self.words + 2) * (self.list.len() - known);
    }
}
