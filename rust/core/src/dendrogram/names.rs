//! Ranking text labels by their bytes, which for UTF-8 is the order of their code points.
//!
//! A radix sort on 11 bytes at a time keeps the keys beside the row numbers, out of the heap.

use crate::Result;
use crate::runtime::{Job, parallel};

const STRIDE: usize = 11;

/// Each name's place in sorted order, or else the rows of a name that occurs twice.
pub fn rank_names(names: &[&str], job: &Job) -> Result<std::result::Result<Vec<u32>, [usize; 2]>> {
    // From the top: 11 bytes of text, how many of them are real (12 if more follow), and the row.
    let key = |row: u32, depth: usize| {
        let rest = &names[row as usize].as_bytes()[depth..];
        let (mut bytes, len) = ([0; 16], rest.len().min(STRIDE));
        bytes[..len].copy_from_slice(&rest[..len]);
        bytes[STRIDE] = rest.len().min(STRIDE + 1) as u8;
        u128::from_be_bytes(bytes) | u128::from(row)
    };
    let mut keys: Vec<u128> = (0..names.len() as u32).map(u128::from).collect();
    let mut pending = vec![(0..names.len(), 0)];
    while let Some((range, depth)) = pending.pop() {
        job.check()?;
        let mut start = range.start;
        let group = &mut keys[range];
        group.iter_mut().for_each(|entry| *entry = key(*entry as u32, depth));
        job.check()?;
        parallel::sort_by(group, u128::cmp);
        job.check()?;
        for run in group.chunk_by(|a, b| a >> 32 == b >> 32) {
            if run.len() > 1 {
                if usize::from((run[0] >> 32) as u8) <= STRIDE {
                    return Ok(Err([run[0] as u32 as usize, run[1] as u32 as usize]));
                }
                pending.push((start..start + run.len(), depth + STRIDE));
            }
            start += run.len();
        }
    }
    let mut ranks = vec![0; names.len()];
    (0..).zip(keys).for_each(|(rank, key)| ranks[key as u32 as usize] = rank);
    Ok(Ok(ranks))
}
