//! Building the tree: list each node's children, order them, and lay the leaves out.
//!
//! A few passes over the nodes, plus sorting where heights tie or the merges were not ascending.

use std::hint::select_unpredictable;
use std::sync::OnceLock;

use super::heights::Forest;
use super::siblings::{Scratch, Subtrees};
use super::{Dendrogram, Origin, pair_up};
use crate::merges::{Merges, NO_PARENT, Node, check_leaf_count};
use crate::runtime::{Buffer, Job};
use crate::settings::{Method, Settings, Ties};
use crate::ties::Tolerance;
use crate::{Error, Result};

const PURPOSE: &str = "the tree";

impl Dendrogram {
    /// The canonical tree of some merges. Under [`Ties::Break`] they must be binary, and listed in
    /// the order of merging. `leaf_rank` orders subtrees of equal shape; `None` means position.
    pub fn from_merges(
        merges: &Merges,
        settings: &Settings,
        leaf_rank: Option<&[u32]>,
        job: &Job,
    ) -> Result<Self> {
        let mut tree = Self::build(merges, settings.into(), settings.tolerance, leaf_rank, job)?;
        if settings.ties == Ties::Break
            && matches!(settings.method, Method::Centroid | Method::Median)
        {
            tree.raw_values = Some(merges.values().to_vec());
        }
        Ok(tree)
    }

    /// Nested nodes become one if their heights tie within `nesting`.
    pub(super) fn build(
        merges: &Merges,
        origin: Origin,
        nesting: Tolerance,
        leaf_rank: Option<&[u32]>,
        job: &Job,
    ) -> Result<Self> {
        let n = merges.n_leaves();
        check_leaf_count(n)?;
        if leaf_rank.is_some_and(|ranks| ranks.len() != n) {
            return Err(Error::invalid(format!("the {n} leaves need one label each")));
        }
        job.check()?;
        let forest = Forest::new(merges, origin.ties, nesting, job)?;
        job.check()?;
        let mut roots = Vec::new();
        for (node, _) in (0..).zip(&*forest.parents).filter(|&(_, &parent)| parent == NO_PARENT) {
            roots.push(node);
        }
        let n_joins =
            if origin.ties == Ties::Break { roots.len() - 1 } else { (roots.len() > 1).into() };
        let mut tree = Self::blank(n, forest.heights.len() + n_joins, origin)?;
        let (finite, infinite) = tree.heights[n..].split_at_mut(forest.heights.len());
        finite.copy_from_slice(&forest.heights);
        infinite.fill(f64::INFINITY);

        job.check()?;
        tree.list_children(&forest);
        job.check()?;
        tree.order_children(forest.heights.len(), &mut roots, leaf_rank, job)?;
        if n_joins > 0 {
            tree.join_at_infinity(forest.heights.len(), &mut roots);
        }
        tree.lay_out();
        job.check()?;
        if origin.ties == Ties::Merge {
            tree.number_ties_from_left(job)?;
        }
        Ok(tree)
    }

    /// The tree whose node `n + i` is at `heights[i]` and has the next `counts[i]` of `children`, in
    /// that order. Fails unless that tree has this module's invariants.
    pub fn restore(
        n: usize,
        heights: &[f64],
        counts: &[u32],
        children: &[Node],
        origin: Origin,
        job: &Job,
    ) -> Result<Self> {
        let require =
            |holds: bool, fault: &str| holds.then_some(()).ok_or_else(|| Error::invalid(fault));
        check_leaf_count(n)?;
        let most = if origin.ties == Ties::Break { 2 } else { u32::MAX };
        require(
            counts.len() == heights.len()
                && children.len() == n + heights.len() - 1
                && counts.iter().all(|count| (2..=most).contains(count))
                && counts.iter().map(|&count| count as usize).sum::<usize>() == children.len(),
            "the numbers of children do not add up to a tree",
        )?;
        require(
            heights.is_sorted() && heights.iter().all(|h| h.is_sign_positive() && !h.is_nan()),
            "the heights do not ascend from 0",
        )?;
        let mut tree = Self::blank(n, heights.len(), origin)?;
        tree.heights[n..].copy_from_slice(heights);
        tree.children.copy_from_slice(children);
        let (sizes, offsets) = (&mut *tree.sizes, &mut *tree.offsets);
        let mut has_parent = vec![false; children.len()];
        for (i, &count) in counts.iter().enumerate() {
            job.check()?;
            offsets[i + 1] = offsets[i] + count;
            for &child in &children[offsets[i] as usize..offsets[i + 1] as usize] {
                let child = child as usize;
                require(child < n + i && !has_parent[child], "a node is misplaced")?;
                let is_lower = child < n || heights[child - n] < heights[i];
                require(is_lower || origin.ties == Ties::Break, "nested nodes share a height")?;
                has_parent[child] = true;
                sizes[n + i] += sizes[child];
            }
        }
        tree.lay_out();
        Ok(tree)
    }

    /// The same tree with its children rearranged to put each leaf at the given place.
    pub(super) fn rearranged(&self, places: &[u32]) -> Result<Self> {
        let n = self.n_leaves();
        let mut tree = Self::blank(n, self.n_nodes() - n, self.origin)?;
        tree.heights.copy_from_slice(&self.heights);
        tree.sizes.copy_from_slice(&self.sizes);
        tree.offsets.copy_from_slice(&self.offsets);
        tree.children.copy_from_slice(&self.children);
        tree.raw_values.clone_from(&self.raw_values);
        for ends in self.offsets.windows(2) {
            let siblings = &mut tree.children[ends[0] as usize..ends[1] as usize];
            siblings.sort_by_key(|&child| places[self.leaves(child)[0] as usize]);
        }
        tree.lay_out();
        Ok(tree)
    }

    fn blank(n: usize, n_internal: usize, origin: Origin) -> Result<Self> {
        let n_nodes = n + n_internal;
        let mut sizes = Buffer::zeroed(n_nodes, PURPOSE)?;
        sizes[..n].fill(1);
        Ok(Self {
            origin,
            heights: Buffer::zeroed(n_nodes, PURPOSE)?,
            sizes,
            starts: Buffer::zeroed(n_nodes, PURPOSE)?,
            offsets: Buffer::zeroed(n_internal + 1, PURPOSE)?,
            children: Buffer::zeroed(n_nodes - 1, PURPOSE)?,
            leaf_order: Buffer::zeroed(n, PURPOSE)?,
            raw_values: None,
            parents: OnceLock::new(),
            ancestors: OnceLock::new(),
        })
    }

    /// A counting sort by parent, which leaves each node's children in ascending order.
    fn list_children(&mut self, forest: &Forest) {
        let n = forest.n_leaves();
        let (ends, children) = (&mut self.offsets[1..=forest.heights.len()], &mut *self.children);
        if ends.len() == n - 1 {
            (0..).zip(&mut *ends).for_each(|(i, end)| *end = 2 * i);
        } else {
            for &parent in &*forest.parents {
                if let Some(count) = ends.get_mut(parent as usize - n) {
                    *count += 1;
                }
            }
            let mut total = 0;
            ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
        }
        for (node, &parent) in (0..).zip(&*forest.parents) {
            if let Some(end) = ends.get_mut(parent as usize - n) {
                children[*end as usize] = node;
                *end += 1;
            }
        }
    }

    /// Counts the leaves below the finite nodes, and sorts their children and the roots.
    fn order_children(
        &mut self,
        n_finite: usize,
        roots: &mut [Node],
        leaf_rank: Option<&[u32]>,
        job: &Job,
    ) -> Result<()> {
        let n = self.n_leaves();
        // The starts are not known yet, so their space is free.
        let (least_ranks, sizes) = (&mut *self.starts, &mut *self.sizes);
        let (heights, offsets, children) = (&*self.heights, &*self.offsets, &mut *self.children);
        match leaf_rank {
            Some(ranks) => least_ranks[..n].copy_from_slice(ranks),
            None => (0..).zip(&mut least_ranks[..n]).for_each(|(leaf, rank)| *rank = leaf),
        }
        // Rounding should not outrank a label, but a position must never outrank a height.
        let grid = if leaf_rank.is_some() { self.origin.tolerance } else { Tolerance::EXACT };
        let is_level = |low: usize, high: usize| {
            let (low, high) = (heights[low], heights[high]);
            high <= grid.limit(low) && grid.snap(low) == grid.snap(high)
        };
        // Most nodes tie with no other, and this small table says so without a cache miss.
        let ties_with_previous: Vec<bool> =
            (n..heights.len()).map(|node| node > n && is_level(node - 1, node)).collect();
        let mut scratch = Scratch::default();
        for (node, ends) in (n..).zip(offsets[..=n_finite].windows(2)) {
            job.check()?;
            let (children, rest) = children.split_at_mut(ends[0] as usize);
            let siblings = &mut rest[..(ends[1] - ends[0]) as usize];
            if let [a, b] = *siblings {
                let (a, b) = (a as usize, b as usize);
                sizes[node] = sizes[a] + sizes[b];
                least_ranks[node] = least_ranks[a].min(least_ranks[b]);
                // Pairs of leaves are too common for the general sort, and too random for a branch.
                let swap = (b < n) & (least_ranks[b] < least_ranks[a]);
                siblings[0] = select_unpredictable(swap, b, a) as Node;
                siblings[1] = select_unpredictable(swap, a, b) as Node;
                if !ties_with_previous[b.max(n) - n] || a < n || !is_level(a, b) {
                    continue;
                }
            } else {
                sizes[node] = siblings.iter().map(|&child| sizes[child as usize]).sum();
                least_ranks[node] = siblings
                    .iter()
                    .fold(u32::MAX, |least, &child| least.min(least_ranks[child as usize]));
            }
            Subtrees { n_leaves: n, grid, heights, sizes, least_ranks, offsets, children }
                .sort(siblings, &mut scratch);
        }
        if roots.len() > 1 {
            Subtrees { n_leaves: n, grid, heights, sizes, least_ranks, offsets, children }
                .sort(roots, &mut scratch);
        }
        Ok(())
    }

    fn join_at_infinity(&mut self, n_finite: usize, roots: &mut [Node]) {
        let (n, ties) = (self.n_leaves(), self.origin.ties);
        let mut next = n_finite;
        let mut join = |parts: &[Node]| {
            let start = self.offsets[next] as usize;
            self.children[start..start + parts.len()].copy_from_slice(parts);
            self.sizes[n + next] = parts.iter().map(|&part| self.sizes[part as usize]).sum();
            next += 1;
            self.offsets[next] = (start + parts.len()) as u32;
            (n + next - 1) as Node
        };
        match ties {
            Ties::Merge => join(roots),
            Ties::Break => pair_up(roots, |a, b| join(&[a, b])),
        };
    }

    /// Fills in the starts and the leaf order, from the children and the sizes.
    fn lay_out(&mut self) {
        let (n, root) = (self.n_leaves(), self.root());
        let (starts, sizes, children) = (&mut *self.starts, &*self.sizes, &*self.children);
        starts[root as usize] = 0;
        for (i, ends) in self.offsets.windows(2).enumerate().rev() {
            let mut start = starts[n + i];
            if let [a, b] = children[ends[0] as usize..ends[1] as usize] {
                starts[a as usize] = start;
                starts[b as usize] = start + sizes[a as usize];
                continue;
            }
            for &child in &children[ends[0] as usize..ends[1] as usize] {
                starts[child as usize] = start;
                start += sizes[child as usize];
            }
        }
        let leaf_order = &mut *self.leaf_order;
        (0..).zip(&starts[..n]).for_each(|(leaf, &start)| leaf_order[start as usize] = leaf);
    }

    /// Renumbers nodes of equal height by their place in the leaf order.
    fn number_ties_from_left(&mut self, job: &Job) -> Result<()> {
        let n = self.n_leaves();
        let mut numbers: Vec<Node> = Vec::new();
        let (mut keys, mut moved, mut moved_children) = (Vec::new(), Vec::new(), Vec::new());
        let mut end = n;
        for level in self.heights[n..].chunk_by(|a, b| a == b) {
            let nodes = end..end + level.len();
            end = nodes.end;
            if level.len() == 1 || self.starts[nodes.clone()].is_sorted() {
                continue;
            }
            job.check()?;
            if numbers.is_empty() {
                numbers.extend(self.internal_nodes());
            }
            keys.clear();
            keys.extend(nodes.clone().map(|node| u64::from(self.starts[node]) << 32 | node as u64));
            keys.sort_unstable();
            moved.clear();
            moved_children.clear();
            let base = self.offsets[nodes.start - n];
            for &key in &keys {
                moved_children.extend_from_slice(self.children(key as Node));
                moved.push((self.sizes[key as Node as usize], base + moved_children.len() as u32));
            }
            self.children[base as usize..][..moved_children.len()].copy_from_slice(&moved_children);
            for (node, (&key, &(size, offset))) in nodes.zip(keys.iter().zip(&moved)) {
                numbers[key as Node as usize - n] = node as Node;
                (self.starts[node], self.sizes[node]) = ((key >> 32) as u32, size);
                self.offsets[node - n + 1] = offset;
            }
        }
        if !numbers.is_empty() {
            for child in &mut *self.children {
                let renumbered = numbers[(*child as usize).saturating_sub(n)];
                *child = if (*child as usize) < n { *child } else { renumbered };
            }
        }
        Ok(())
    }
}
