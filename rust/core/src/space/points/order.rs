//! The canonical order of rows: ascending by content, column after column, then by label.
//!
//! Rows are sorted on as much of a column as fits in one word beside the row's number, and only
//! the runs that tie are looked at again. The cost is O(n log n) plus the equal prefixes.

use std::cmp::Ordering;

use fearless_simd::{prelude::*, u64x8};

use super::Table;
use crate::runtime::{Job, parallel};
use crate::ties::Ranks;
use crate::{Result, vectorized};

/// Rows that still tie after this many columns are compared whole.
const KEYED_COLUMNS: usize = 4;
/// Shorter runs are compared whole too.
const KEYED_ROWS: usize = 6;
/// Up to this many words are sorted by counting, which has no branch to mispredict.
const COUNTED_WORDS: usize = 64;
/// The most words, and the most whole rows, sorted between two looks at the job.
const WORDS_AT_ONCE: usize = 1 << 21;
const ROWS_AT_ONCE: usize = 1 << 11;
/// Fewer rows are not worth sharing between threads.
const SHARED_ROWS: usize = 1 << 14;

#[derive(Debug, Clone, PartialEq)]
pub struct Order {
    /// The row at each rank.
    pub rows: Vec<u32>,
    /// The rank at which each set of identical rows starts, and lastly the number of rows.
    pub starts: Vec<u32>,
}

impl Order {
    /// Identical rows are ordered by `label_rank`, or else by position.
    pub fn of(table: &Table, label_rank: Option<&[u32]>, job: &Job) -> Result<Self> {
        let n = table.n_rows();
        let mut words: Vec<u64> = (0..n as u64).collect();
        let mut is_copy = vec![false; n];
        let sorter = Sorter { table, row_bits: n.ilog2() + 1, job };
        sorter.sort(&mut words, &mut is_copy, 0)?;
        let mut rows: Vec<u32> = words.iter().map(|&word| sorter.row(word) as u32).collect();
        let mut starts = Vec::with_capacity(n + 1);
        starts.extend((0..=n as u32).filter(|&rank| is_copy.get(rank as usize) != Some(&true)));
        if starts.len() <= n {
            for ends in starts.windows(2) {
                let copies = &mut rows[ends[0] as usize..ends[1] as usize];
                copies.sort_unstable_by_key(|&row| label_rank.map_or(row, |by| by[row as usize]));
                job.check()?;
            }
        }
        Ok(Self { rows, starts })
    }

    pub fn n_distinct(&self) -> usize {
        self.starts.len() - 1
    }

    /// Each set of identical rows, in order.
    pub fn copies(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.starts.windows(2).map(|ends| &self.rows[ends[0] as usize..ends[1] as usize])
    }

    /// The first row of each set of identical rows.
    pub fn distinct(&self) -> Vec<u32> {
        self.copies().map(|copies| copies[0]).collect()
    }

    /// Each row's rank.
    pub fn rank(&self) -> Vec<u32> {
        let mut rank = vec![0; self.rows.len()];
        for (place, &row) in (0..).zip(&self.rows) {
            rank[row as usize] = place;
        }
        rank
    }

    pub fn ranks(&self) -> Ranks {
        let mut twin = vec![0; self.rows.len()];
        for (copies, &start) in self.copies().zip(&self.starts) {
            copies.iter().for_each(|&row| twin[row as usize] = start);
        }
        Ranks { rank: self.rank(), twin }
    }
}

/// For distinct words: the place of each is the number of smaller ones.
fn sort_by_counting(words: &mut [u64]) {
    let mut unsorted = [0; COUNTED_WORDS];
    unsorted[..words.len()].copy_from_slice(words);
    let unsorted_words = &unsorted[..words.len()];
    vectorized!(simd => for (lanes, own) in unsorted.as_chunks().0.iter().zip(unsorted_words.chunks(8)) {
        let (lanes, mut places) = (u64x8::load_array_ref(simd, lanes), u64x8::splat(simd, 0));
        for &other in unsorted_words {
            places = lanes.simd_gt(other).select(places + 1, places);
        }
        for (&word, place) in own.iter().zip(places.to_array()) {
            words[place as usize] = word;
        }
    });
}

/// Sorts words whose low `row_bits` are a row's number.
struct Sorter<'a> {
    table: &'a Table<'a>,
    row_bits: u32,
    job: &'a Job,
}

impl Sorter<'_> {
    #[inline]
    fn row(&self, word: u64) -> usize {
        (word & ((1 << self.row_bits) - 1)) as usize
    }

    /// Sorts rows that agree before `column`, and marks those that equal the one before.
    fn sort(&self, words: &mut [u64], is_copy: &mut [bool], column: usize) -> Result<()> {
        if column == self.table.n_columns() {
            is_copy[1..].fill(true);
            return Ok(());
        }
        if column == KEYED_COLUMNS || words.len() < KEYED_ROWS {
            let order = |&a: &u64, &b: &u64| self.table.compare(self.row(a), self.row(b), column);
            self.sort_in_pieces(words, ROWS_AT_ONCE, &order)?;
            for (pair, is_copy) in words.windows(2).zip(&mut is_copy[1..]) {
                *is_copy = order(&pair[0], &pair[1]).is_eq();
                self.job.check()?;
            }
            return Ok(());
        }
        let key = |word: u64| self.table.key(self.row(word), column);
        let bounds = |(low, high): (u64, u64), key: u64| (low.min(key), high.max(key));
        let (low, high) = words.iter().map(|&word| key(word)).fold((u64::MAX, 0), bounds);
        if low == high {
            return self.sort(words, is_copy, column + 1);
        }
        let dropped_bits = self.row_bits.saturating_sub((high - low).leading_zeros());
        for word in &mut *words {
            *word = (key(*word) - low) >> dropped_bits << self.row_bits | self.row(*word) as u64;
        }
        if words.len() <= COUNTED_WORDS {
            sort_by_counting(words);
        } else {
            let share = (words.len() / parallel::threads() + 1).clamp(SHARED_ROWS, WORDS_AT_ONCE);
            self.sort_in_pieces(words, share, &u64::cmp)?;
        }
        self.sort_runs(words, is_copy, column + usize::from(dropped_bits == 0))
    }

    /// Sorts each run of words that tie above their row numbers.
    fn sort_runs(&self, words: &mut [u64], is_copy: &mut [bool], column: usize) -> Result<()> {
        let tie = |a: &u64, b: &u64| a >> self.row_bits == b >> self.row_bits;
        if words.len() > SHARED_ROWS && !tie(&words[0], &words[words.len() - 1]) {
            let middle = words[words.len() / 2] >> self.row_bits;
            let limit = middle + u64::from(middle == words[0] >> self.row_bits);
            let cut = words.partition_point(|word| word >> self.row_bits < limit);
            let ((left, right), marks) = (words.split_at_mut(cut), is_copy.split_at_mut(cut));
            let (left, right) = parallel::join(
                || self.sort_runs(left, marks.0, column),
                || self.sort_runs(right, marks.1, column),
            );
            return left.and(right);
        }
        let mut start = 0;
        for run in words.chunk_by_mut(tie) {
            let len = run.len();
            if len > 1 {
                self.sort(run, &mut is_copy[start..start + len], column)?;
            }
            start += len;
        }
        self.job.check()
    }

    fn sort_in_pieces(
        &self,
        words: &mut [u64],
        piece: usize,
        order: &(impl Fn(&u64, &u64) -> Ordering + Sync),
    ) -> Result<()> {
        self.job.check()?;
        if words.len() <= piece {
            words.sort_unstable_by(order);
            return Ok(());
        }
        let (left, _, right) = words.select_nth_unstable_by(words.len() / 2, order);
        let (left, right) = parallel::join(
            || self.sort_in_pieces(left, piece, order),
            || self.sort_in_pieces(right, piece, order),
        );
        left.and(right)
    }
}
