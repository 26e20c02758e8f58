//! Counting clusters at several levels at once, one vector lane for each.

use super::top::Level;

/// Larger parts use evenly spread levels (benches/suites/gh.py, single-linkage trees).
pub const LANES: usize = 16;

pub type Counts = [i32; LANES];
pub type Levels = [Level; LANES];

/// `array::from_fn`, which is not always inlined.
#[inline(always)]
pub fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut lanes = [T::default(); LANES];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// The number of clusters below each level, in a chain whose gaps have been `moved`.
#[inline(always)]
pub fn clusters(gaps: &[Level], moved: impl Fn(Level) -> Level, levels: &Levels) -> Counts {
    let mut counts = [1; LANES];
    for &gap in gaps {
        let gap = moved(gap) as i32;
        for lane in 0..LANES {
            counts[lane] += i32::from(gap >= levels[lane] as i32);
        }
    }
    counts
}

#[inline(always)]
pub fn add(sum: &mut Counts, counts: &Counts, times: i32) {
    for lane in 0..LANES {
        sum[lane] += times * counts[lane];
    }
}

#[inline(always)]
pub fn is_within(counts: &Counts, limits: &Counts) -> bool {
    let mut all = true;
    for lane in 0..LANES {
        all &= counts[lane] <= limits[lane];
    }
    all
}
