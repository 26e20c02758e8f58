//! Telling a distance matrix from anything else, in one pass.
//!
//! Negatives, a diagonal and asymmetry are forgiven up to rounding: a few units in the last place
//! of the largest finite entry.

use super::{Entries, Entry, Layout, Matrix};
use crate::runtime::{Job, parallel};
use crate::{Error, Result, vectorized, with_entries};

/// In units of the last place. `1 - np.corrcoef(X)` is off by up to 2, long dot products by more.
const FORGIVEN_ROUNDING: f64 = 64.0;
/// The side of a tile that is compared with its mirror image in the first-level cache.
const TILE: usize = 32;

/// Returns whether the triangles differ, or the error that names the worst place.
pub(super) fn check(matrix: &Matrix, job: &Job) -> Result<bool> {
    with_entries!(matrix.entries, entries => {
        if is_flawless(matrix, entries, job)? { Ok(false) } else { judge(matrix, entries, job) }
    })
}

/// Whether the rows `top..top + TILE` equal their mirror image, from the diagonal on.
#[inline(always)]
fn is_band_symmetric<T: Entry>(entries: &[T], n: usize, top: usize) -> bool {
    let rows = top..n.min(top + TILE);
    let mut symmetric = true;
    let mut mirror = [[entries[0]; TILE]; TILE];
    for left in (top..n).step_by(TILE) {
        let columns = left..n.min(left + TILE);
        for (j, column) in columns.clone().enumerate() {
            for (i, &entry) in entries[column * n..][rows.clone()].iter().enumerate() {
                mirror[i % TILE][j % TILE] = entry;
            }
        }
        for (row, mirror) in rows.clone().zip(&mirror) {
            let pairs = entries[row * n..][columns.clone()].iter().zip(mirror);
            symmetric &= pairs.fold(true, |all, (&a, &b)| all & (a == b) & (a.into() >= 0.0));
        }
    }
    symmetric
}

fn is_flawless<T: Entry>(matrix: &Matrix, entries: &[T], job: &Job) -> Result<bool> {
    if matrix.layout == Layout::Condensed {
        return Ok(matrix.extent(job)?.holds_only_distances());
    }
    let n = matrix.n;
    let hollow = (0..n).all(|i| entries[i * n + i].into() == 0.0);
    let verdicts = parallel::fold(
        (0..n).step_by(TILE),
        || hollow,
        |flawless, top| {
            *flawless = *flawless && vectorized!(is_band_symmetric(entries, n, top));
            job.check()
        },
    )?;
    Ok(verdicts.into_iter().all(|flawless| flawless))
}

/// The largest flaw of one kind, and its first place.
#[derive(Clone, Copy, Default)]
struct Worst {
    size: f64,
    place: (usize, usize),
}

impl Worst {
    #[inline]
    fn note(&mut self, size: f64, place: (usize, usize)) {
        if size >= self.size && size > 0.0 && (size > self.size || place < self.place) {
            *self = Self { size, place };
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Flaws {
    largest_finite: f64,
    not_a_number: Worst,
    negative: Worst,
    diagonal: Worst,
    asymmetry: Worst,
}

impl Flaws {
    #[inline]
    fn note_entry(&mut self, value: f64, place: (usize, usize)) {
        if value.is_nan() {
            self.not_a_number.note(1.0, place);
        } else if value < 0.0 {
            self.negative.note(-value, place);
        } else if value > self.largest_finite && value.is_finite() {
            self.largest_finite = value;
        }
    }

    fn combine(mut self, other: Self) -> Self {
        self.largest_finite = self.largest_finite.max(other.largest_finite);
        self.not_a_number.note(other.not_a_number.size, other.not_a_number.place);
        self.negative.note(other.negative.size, other.negative.place);
        self.diagonal.note(other.diagonal.size, other.diagonal.place);
        self.asymmetry.note(other.asymmetry.size, other.asymmetry.place);
        self
    }
}

fn judge<T: Entry>(matrix: &Matrix, entries: &[T], job: &Job) -> Result<bool> {
    let n = matrix.n;
    let at = |i: usize, j: usize| -> f64 {
        match matrix.layout {
            Layout::Condensed => entries[matrix.upper_row(i).start + j - i - 1].into(),
            Layout::Square => entries[i * n + j].into(),
            Layout::Transposed => entries[j * n + i].into(),
        }
    };
    let is_square = matrix.layout != Layout::Condensed;
    let parts = parallel::fold((0..n).step_by(TILE), Flaws::default, |flaws, top| {
        for j in top..n {
            for i in top..j.min(top + TILE) {
                flaws.note_entry(at(i, j), (i, j));
                if is_square {
                    flaws.note_entry(at(j, i), (j, i));
                    flaws.asymmetry.note((at(i, j) - at(j, i)).abs(), (i, j));
                }
            }
            if is_square && j < top + TILE {
                flaws.note_entry(at(j, j).abs(), (j, j));
                flaws.diagonal.note(at(j, j).abs(), (j, j));
            }
        }
        job.check()
    })?;
    let flaws = parts.into_iter().fold(Flaws::default(), Flaws::combine);
    let unit = match matrix.entries {
        Entries::F64(_) => f64::EPSILON,
        Entries::F32(_) => f32::EPSILON.into(),
        Entries::Counts { .. } => 0.0,
    };
    let rounding = FORGIVEN_ROUNDING * unit * flaws.largest_finite;
    let refuse = |worst: Worst, cause: &str| {
        let (i, j) = worst.place;
        let rows = if i == j { vec![i] } else { vec![i, j] };
        Err(Error::at_rows(format!("the distance at ({i}, {j}) is {:?}{cause}", at(i, j)), rows))
    };
    let similarity = "; if these are similarities, convert them first, as with 1 - s";
    if flaws.not_a_number.size > 0.0 {
        refuse(flaws.not_a_number, "")
    } else if flaws.diagonal.size > rounding {
        refuse(flaws.diagonal, &format!(", but the diagonal must be 0{similarity}"))
    } else if flaws.negative.size > rounding {
        refuse(flaws.negative, &format!(", but distances cannot be negative{similarity}"))
    } else if flaws.asymmetry.size > rounding {
        let (i, j) = flaws.asymmetry.place;
        let mirror = at(j, i);
        refuse(
            flaws.asymmetry,
            &format!(", but {mirror:?} at ({j}, {i}): the matrix is not symmetric"),
        )
    } else {
        Ok(flaws.asymmetry.size > 0.0)
    }
}
