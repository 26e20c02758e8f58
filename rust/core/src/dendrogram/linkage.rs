//! SciPy's linkage matrix: row `i` holds two children, a height and a size, and makes node `n + i`.

use super::{Dendrogram, Origin, pair_up};
use crate::merges::{BYTES_PER_LEAF, Merges, NO_PARENT, Node, check_leaf_count};
use crate::runtime::{Job, memory};
use crate::settings::Ties;
use crate::ties::Tolerance;
use crate::{Error, Result};

pub type Row = [f64; 4];

impl Dendrogram {
    /// Writes `n − 1` rows by ascending height, children in leaf order. A multiway node becomes a
    /// balanced binary subtree.
    pub fn write_linkage(&self, rows: &mut [Row]) {
        let (n, heights, sizes) = (self.n_leaves(), self.heights(), self.sizes());
        if self.n_nodes() == 2 * n - 1 {
            let nodes = heights[n..].iter().zip(&sizes[n..]);
            for (row, (pair, (&height, &size))) in
                rows.iter_mut().zip(self.children.chunks_exact(2).zip(nodes))
            {
                *row = [pair[0].into(), pair[1].into(), height, size.into()];
            }
            return;
        }
        // A node becomes the last of its rows.
        let offsets = &*self.offsets;
        let renumbered = |node: Node| match (node as usize).checked_sub(n) {
            Some(i) => n as Node + offsets[i + 1] - i as Node - 2,
            None => node,
        };
        let (mut parts, mut next) = (Vec::new(), 0);
        for (node, children) in self.families() {
            parts.clear();
            parts.extend(children.iter().map(|&child| (renumbered(child), sizes[child as usize])));
            pair_up(&mut parts, |a, b| {
                rows[next] = [a.0.into(), b.0.into(), heights[node as usize], (a.1 + b.1).into()];
                next += 1;
                ((n + next - 1) as Node, a.1 + b.1)
            });
        }
    }

    /// The rows as SciPy's `linkage` gives them: centroid and median keep their inversions, and the
    /// smaller child comes first. With `keep_leaf_order` only the root must have its smaller child
    /// first, which may mirror the whole order.
    pub fn write_scipy_linkage(&self, keep_leaf_order: bool, rows: &mut [Row]) {
        self.write_linkage(rows);
        let is_mirrored = rows.last().is_some_and(|root| root[0] > root[1]);
        for row in &mut *rows {
            let swap = if keep_leaf_order { is_mirrored } else { row[0] > row[1] };
            (row[0], row[1]) = (row[usize::from(swap)], row[usize::from(!swap)]);
        }
        for (row, &value) in rows.iter_mut().zip(self.raw_values.iter().flatten()) {
            if row[2].is_finite() {
                row[2] = value;
            }
        }
    }

    /// Checks and imports a linkage matrix. A row below one of its children is raised to that height.
    pub fn from_linkage(
        rows: &[Row],
        origin: Origin,
        leaf_rank: Option<&[u32]>,
        job: &Job,
    ) -> Result<Self> {
        let n = rows.len() + 1;
        check_leaf_count(n)?;
        memory::require(n * BYTES_PER_LEAF, "the tree")?;
        let mut merges = Merges::new(n);
        let mut sizes = vec![1u32; 2 * n - 1];
        for (i, row) in rows.iter().enumerate() {
            job.check()?;
            let fault =
                |cause: String| Error::invalid(format!("row {i} of the linkage matrix {cause}"));
            let pair = [row[0] as Node, row[1] as Node];
            for (&child, &given) in pair.iter().zip(row) {
                if f64::from(child) != given || child as usize >= n + i {
                    let last = n + i - 1;
                    return Err(fault(format!(
                        "joins {given}, which is not one of the nodes 0 to {last}"
                    )));
                }
                if merges.parents()[child as usize] != NO_PARENT || pair[0] == pair[1] {
                    return Err(fault(format!("uses node {child} a second time")));
                }
            }
            if row[2].is_nan() || row[2] < 0.0 {
                return Err(fault(format!("has the height {:?}", row[2])));
            }
            let size = sizes[pair[0] as usize] + sizes[pair[1] as usize];
            if row[3] != f64::from(size) {
                return Err(fault(format!(
                    "gives its size as {}, but joins {size} leaves",
                    row[3]
                )));
            }
            sizes[n + i] = size;
            merges.join(pair, row[2].abs());
        }
        if origin.ties == Ties::Break && !merges.values().is_sorted() {
            merges = in_order_of_height(rows);
        }
        Self::build(&merges, origin, Tolerance::EXACT, leaf_rank, job)
    }
}

/// A valid matrix need not list its merges by height, as the order of a binary tree must.
fn in_order_of_height(rows: &[Row]) -> Merges {
    let n = rows.len() + 1;
    let mut heights = vec![0.0; n];
    for row in rows {
        heights.push(row[2].abs().max(heights[row[0] as usize]).max(heights[row[1] as usize]));
    }
    let mut order: Vec<usize> = (n..heights.len()).collect();
    order.sort_by_key(|&node| heights[node].to_bits());
    let mut numbers: Vec<Node> = (0..heights.len() as Node).collect();
    let mut merges = Merges::new(n);
    for node in order {
        let row = rows[node - n];
        numbers[node] =
            merges.join([numbers[row[0] as usize], numbers[row[1] as usize]], heights[node]);
    }
    merges
}
