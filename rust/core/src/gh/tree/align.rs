//! An upper bound for trees of any size: the best correspondence that keeps both leaf orders.
//!
//! Such a correspondence is a path that steps along one chain, or both. Its distortion is at most
//! its dearest step: the gap stepped over, or the difference of the two. Only paths in a band around
//! the diagonal are tried, at a cost of its area.

use crate::Result;
use crate::gh::Pair;
use crate::gh::probe::Effort;
use crate::runtime::{Buffer, Job};

/// The clock is read after this many cells.
const CELLS_PER_LOOK: usize = 1 << 16;

const BOTH: u8 = 0;
const ALONG_LONG: u8 = 1;
const ALONG_SHORT: u8 = 2;

/// Pairs of positions in two lists of gaps. `band` is the number of cells in a row, at least 3.
/// `None` means that time ran out.
pub fn align(
    gaps: [&[f64]; 2],
    band: usize,
    effort: Effort,
    job: &Job,
) -> Result<Option<Vec<Pair>>> {
    let is_swapped = gaps[0].len() < gaps[1].len();
    let (long, short) = if is_swapped { (gaps[1], gaps[0]) } else { (gaps[0], gaps[1]) };
    let band = band.min(short.len());
    let start_of = |row: usize| {
        (row * short.len() / long.len()).saturating_sub(band / 2).min(short.len() - band)
    };
    let mut steps = Buffer::<u8>::zeroed(long.len() * band, "aligning two trees")?;
    // Costs are the bits of floats. A row has an unreachable cell at each end.
    let (mut above, mut costs) = (vec![u64::MAX; band + 2], vec![u64::MAX; band + 2]);
    above[0] = 0;
    let rows_per_look = CELLS_PER_LOOK.div_ceil(band);
    for (row, (steps, gap)) in steps.chunks_exact_mut(band).zip(long).enumerate() {
        job.check()?;
        if row % rows_per_look == 0 && effort.is_late() {
            return Ok(None);
        }
        let start = start_of(row);
        let earlier = &above[start - start_of(row.saturating_sub(1))..];
        let cells = steps.iter_mut().zip(&mut costs[1..]).zip(&short[start..]);
        let mut left = u64::MAX;
        for (((step, cost), other), earlier) in cells.zip(earlier.windows(2)) {
            let both = earlier[0].max((gap - other).abs().to_bits());
            let along_long = earlier[1].max(gap.to_bits());
            let along_short = left.max(other.to_bits());
            let from_above = both.min(along_long);
            left = from_above.min(along_short);
            *cost = left;
            *step = if both <= along_long { BOTH } else { ALONG_LONG };
            *step = if from_above <= along_short { *step } else { ALONG_SHORT };
        }
        std::mem::swap(&mut above, &mut costs);
        costs[0] = u64::MAX;
    }
    let (mut row, mut column) = (long.len() - 1, short.len() - 1);
    let mut path = Vec::with_capacity(long.len() + short.len());
    loop {
        path.push(if is_swapped { [column, row] } else { [row, column] }.map(|at| at as u32));
        if row + column == 0 {
            return Ok(Some(path));
        }
        let step = steps[row * band + column - start_of(row)];
        row -= usize::from(step != ALONG_SHORT);
        column -= usize::from(step != ALONG_LONG);
    }
}
