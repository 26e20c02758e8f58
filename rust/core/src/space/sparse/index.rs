//! An inverted index of a few hundred sparse rows: for each column, the rows that have it.

use rustc_hash::FxHashMap;

use super::Csr;
use crate::vectorized;

/// A column that one row in this many has is kept whole, and added a vector at a time. The zeros
/// change no sum ("sparse features").
const DENSE_SHARE: usize = 12;

#[derive(Clone, Copy, Default)]
struct Column {
    start: usize,
    len: usize,
    is_dense: bool,
}

pub struct Index {
    columns: FxHashMap<u32, Column>,
    /// Each sparse column's places among the points, with its values there.
    postings: Vec<(u32, f64)>,
    dense: Vec<f64>,
}

impl Index {
    pub fn new(csr: Csr, points: &[u32]) -> Self {
        let mut columns: FxHashMap<u32, Column> = FxHashMap::default();
        for &column in points.iter().flat_map(|&point| csr.row(point as usize).0) {
            columns.entry(column).or_default().len += 1;
        }
        let (mut n_postings, mut n_dense) = (0, 0);
        for column in columns.values_mut() {
            let is_dense = column.len > 1 && column.len * DENSE_SHARE >= points.len();
            let (end, room) =
                if is_dense { (&mut n_dense, points.len()) } else { (&mut n_postings, column.len) };
            *column = Column { start: *end, len: 0, is_dense };
            *end += room;
        }
        let (mut postings, mut dense) = (vec![(0, 0.0); n_postings], vec![0.0; n_dense]);
        for (place, &point) in points.iter().enumerate() {
            for (column, value) in csr.entries(point as usize) {
                let column = columns.entry(column).or_default();
                if column.is_dense {
                    dense[column.start + place] = value;
                } else {
                    postings[column.start + column.len] = (place as u32, value);
                    column.len += 1;
                }
            }
        }
        Self { columns, postings, dense }
    }

    /// Writes a row's dot product with each of the points.
    pub fn dots(&self, (columns, values): (&[u32], &[f64]), out: &mut [f64]) {
        out.fill(0.0);
        vectorized!(for (column, &own) in columns.iter().zip(values) {
            match self.columns.get(column) {
                None => {}
                Some(&Column { start, is_dense: true, .. }) => {
                    let others = &self.dense[start..][..out.len()];
                    out.iter_mut().zip(others).for_each(|(dot, other)| *dot += own * other);
                }
                Some(&Column { start, len, .. }) => {
                    for &(place, other) in &self.postings[start..][..len] {
                        out[place as usize] += own * other;
                    }
                }
            }
        });
    }
}
