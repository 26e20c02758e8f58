//! Flat clusterings. Nodes ascend in height, so every cut keeps a prefix of the merges.
//!
//! Clusters are runs of the leaf order, and are numbered along it. A cut costs O(n).

use std::ops::Range;

use super::Dendrogram;
use crate::settings::Ties;
use crate::{Error, Result, vectorized};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cut {
    /// Merges at this height, or tied with it, count.
    Height(f64),
    /// The finest level with at most this many clusters.
    Clusters(i64),
}

impl Dendrogram {
    /// How many internal nodes, from the lowest, a cut merges.
    pub fn merges_within(&self, cut: Cut) -> Result<usize> {
        let (n, tolerance) = (self.n_leaves(), self.origin.tolerance);
        let heights = &self.heights[n..];
        let up_to = |limit: f64| heights.partition_point(|&height| height <= limit);
        let clusters_after = |merges: usize| n + merges - self.offsets[merges] as usize;
        match (cut, self.origin.max_height) {
            (Cut::Height(height), _) if height.is_nan() || height < 0.0 => Err(Error::invalid(
                format!("the height of a cut must be at least 0, not {height:?}"),
            )),
            (Cut::Height(height), Some(cap)) if height > tolerance.limit(cap) => {
                Err(Error::invalid(format!(
                    "cannot cut at height {height:?}: the tree was built only up to max_height={cap:?}"
                )))
            }
            (Cut::Height(height), _) => Ok(up_to(tolerance.limit(height))),
            (Cut::Clusters(k), _) if k < 1 => {
                Err(Error::invalid(format!("n_clusters must be at least 1, not {k}")))
            }
            (Cut::Clusters(k), cap) => {
                let (k, finite) = (k.min(n as i64) as usize, up_to(f64::MAX));
                let parts = clusters_after(finite);
                if k < parts {
                    let cause = match cap {
                        Some(cap) => format!("are still apart at max_height={cap:?}"),
                        None => "join only at infinity".into(),
                    };
                    return Err(Error::invalid(format!(
                        "n_clusters={k} is below the number of disconnected parts: {parts} {cause}"
                    )));
                }
                if self.origin.ties == Ties::Break {
                    return Ok(n - k);
                }
                let (mut low, mut high) = (0, finite);
                while low < high {
                    let middle = low.midpoint(high);
                    (low, high) =
                        if clusters_after(middle) > k { (middle + 1, high) } else { (low, middle) };
                }
                Ok(up_to(tolerance.limit(self.heights[n + low - 1])))
            }
        }
    }

    /// Writes each leaf's cluster number.
    pub fn cut(&self, cut: Cut, out: &mut [i64]) -> Result<()> {
        let firsts = self.cluster_starts(self.merges_within(cut)?);
        let mut total = -1;
        let tally = |word: &u64| {
            total += i64::from(word.count_ones());
            (*word, total)
        };
        let words: Vec<(u64, i64)> = firsts.iter().map(tally).collect();
        let starts = self.starts();
        vectorized!(for (cluster, &place) in out.iter_mut().zip(starts) {
            let (word, last) = words[place as usize / 64];
            *cluster = last - i64::from((word >> 1 >> (place % 64)).count_ones());
        });
        Ok(())
    }

    /// The places in the leaf order that each cluster covers, by cluster number.
    pub fn cluster_spans(&self, cut: Cut) -> Result<Vec<Range<usize>>> {
        let (n, firsts) = (self.n_leaves(), self.cluster_starts(self.merges_within(cut)?));
        let ends =
            (1..=n).filter(|&place| place == n || firsts[place / 64] >> (place % 64) & 1 == 1);
        Ok(ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect())
    }

    /// One bit per place in the leaf order, set where a cluster begins.
    fn cluster_starts(&self, merges: usize) -> Vec<u64> {
        let mut firsts = vec![0; self.n_leaves().div_ceil(64)];
        firsts[0] = 1;
        let starts = self.starts();
        for &child in &self.children[self.offsets[merges] as usize..] {
            let place = starts[child as usize];
            firsts[place as usize / 64] |= 1 << (place % 64);
        }
        firsts
    }
}
