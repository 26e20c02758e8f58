//! An unstable sort that can be interrupted: it splits at medians down to pieces that sort quickly.

use std::cmp::Ordering;

use crate::Result;
use crate::runtime::{Job, parallel};

/// The most items sorted between two looks at the job, if comparing them is cheap.
pub const CHEAP_PIECE: usize = 1 << 20;
/// Fewer are not worth sharing between threads.
const SHARED_PIECE: usize = 1 << 13;

pub fn sort_by<T: Send>(
    items: &mut [T],
    order: impl Fn(&T, &T) -> Ordering + Sync,
    largest_piece: usize,
    job: &Job,
) -> Result<()> {
    let piece = (items.len() / parallel::threads()).max(SHARED_PIECE).min(largest_piece);
    in_pieces(items, &order, piece, job)
}

fn in_pieces<T: Send>(
    items: &mut [T],
    order: &(impl Fn(&T, &T) -> Ordering + Sync),
    piece: usize,
    job: &Job,
) -> Result<()> {
    job.check()?;
    if items.len() <= piece {
        items.sort_unstable_by(order);
        return Ok(());
    }
    let (left, _, right) = items.select_nth_unstable_by(items.len() / 2, order);
    let (left, right) = parallel::join(
        || in_pieces(left, order, piece, job),
        || in_pieces(right, order, piece, job),
    );
    left.and(right)
}
