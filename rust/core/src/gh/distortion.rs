//! The distortion of a given correspondence: O(k log k) for k pairs of two trees, else O(k²).

use super::{Pair, Source, tree};
use crate::runtime::{Job, memory, parallel};
use crate::{Error, Result};

const SIDES: [&str; 2] = ["a", "b"];

pub fn distortion(sources: [Source; 2], pairs: &[Pair], job: &Job) -> Result<f64> {
    let sizes = sources.map(Source::n_points);
    memory::require(64 * pairs.len(), "comparing")?;
    check_correspondence(sizes, pairs)?;
    if let [Source::Tree(a), Source::Tree(b)] = sources {
        return Ok(tree::distortion([a, b], pairs));
    }
    let start = || (sizes.map(|n| vec![0.0; n]), 0.0f64);
    let parts = parallel::fold(pairs.iter().enumerate(), start, |(rows, worst), (at, pair)| {
        for (side, row) in rows.iter_mut().enumerate() {
            sources[side].row(pair[side] as usize, row);
        }
        let gap = |&[x, y]: &Pair| (rows[0][x as usize] - rows[1][y as usize]).abs().to_bits();
        *worst = worst.max(f64::from_bits(pairs[..at].iter().map(gap).max().unwrap_or(0)));
        job.check()
    })?;
    Ok(parts.into_iter().map(|(_, worst)| worst).fold(0.0, f64::max))
}

fn check_correspondence(sizes: [usize; 2], pairs: &[Pair]) -> Result<()> {
    for (side, (n, name)) in sizes.into_iter().zip(SIDES).enumerate() {
        let mut is_covered = vec![false; n];
        for (row, pair) in pairs.iter().enumerate() {
            let point = pair[side];
            *is_covered.get_mut(point as usize).ok_or_else(|| {
                Error::invalid(format!(
                    "row {row} of the correspondence names point {point} of {name}, which has {n}"
                ))
            })? = true;
        }
        if let Some(point) = is_covered.iter().position(|&is_covered| !is_covered) {
            return Err(Error::invalid(format!(
                "the correspondence gives point {point} of {name} no partner"
            )));
        }
    }
    Ok(())
}
