//! Mémoli, Smith and Wan's u_GH: the least height up to which two trees must be collapsed to
//! become isometric. Bisects on the heights; each test numbers shapes in O(n log n).

use rustc_hash::FxHashMap;

use super::chain::Chain;
use crate::gh::Space;
use crate::runtime::Job;
use crate::{Error, Result};

pub fn collapse_distance(spaces: [&Space; 2], job: &Job) -> Result<f64> {
    let gaps = |side: usize| match spaces[side].tree() {
        Some(tree) => Ok(Chain::new(tree).gaps),
        None => Err(Error::invalid(format!(
            "{} is not an ultrametric: cluster it first, or use gromov_hausdorff",
            ["a", "b"][side]
        ))),
    };
    let gaps = [gaps(0)?, gaps(1)?];
    // Isometric tops have the same heights, so the answer is the first that differs or one above.
    let [a, b] = spaces.map(Space::heights);
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let first_unequal = [a, b].map(|heights| heights.get(shared).copied().unwrap_or(0.0));
    let mut candidates = a[..shared].to_vec();
    candidates.push(first_unequal[0].max(first_unequal[1]));
    candidates.dedup();

    let (mut isometric, mut different) = (0, candidates.len());
    // The lowest is tried first, as it is usually the answer.
    let mut next = different - 1;
    while isometric + 1 < different {
        let mut shapes = FxHashMap::default();
        let mut shape_of = |gaps| shape(gaps, candidates[next], &mut shapes, job);
        if shape_of(&gaps[0])? == shape_of(&gaps[1])? {
            isometric = next;
        } else {
            different = next;
        }
        next = isometric.midpoint(different);
    }
    Ok(candidates[isometric])
}

/// Numbers a shape by its height, a child, and the shape of its earlier children.
type Shapes = FxHashMap<(u64, u32, u32), u32>;

/// A number that two trees share only if they are isometric once collapsed up to `floor`.
fn shape(gaps: &[f64], floor: f64, shapes: &mut Shapes, job: &Job) -> Result<u32> {
    const LEAF: u32 = 0;
    let mut finished = vec![LEAF];
    // The height of each unfinished node, and where its children start in `finished`.
    let mut open: Vec<(f64, usize)> = Vec::new();
    for &gap in gaps.iter().filter(|&&gap| gap > floor).chain(&[f64::INFINITY]) {
        job.check()?;
        while let Some((height, start)) = open.pop_if(|&mut (height, _)| height < gap) {
            finished[start..].sort_unstable();
            let node = finished.drain(start..).fold(LEAF, |earlier, child| {
                let fresh = shapes.len() as u32 + 1;
                *shapes.entry((height.to_bits(), child, earlier)).or_insert(fresh)
            });
            finished.push(node);
        }
        if open.last().is_none_or(|&(height, _)| height > gap) {
            open.push((gap, finished.len() - 1));
        }
        finished.push(LEAF);
    }
    Ok(finished[0])
}
