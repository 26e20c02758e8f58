//! The result of a clustering: a rooted tree with a height at each node, in flat arrays.
//!
//! Leaves are nodes `0..n`, at height 0. The other nodes follow by ascending height, children
//! before parents, and the root is last. Under [`Ties::Merge`] a node is strictly higher than any
//! child that is not a leaf; under [`Ties::Break`] each has two children. The leaves below a node
//! are one run of the leaf order.

mod ancestors;
mod build;
mod cut;
mod heights;
mod linkage;
mod medoids;
mod names;
mod newick;
mod ordering;
mod recognise;
mod siblings;
mod ultrametric;

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

pub use cut::Cut;
pub use linkage::Row;
pub use names::rank_names;
pub use newick::Lengths;

use crate::merges::Node;
use crate::runtime::Buffer;
use crate::settings::{Method, Settings, Ties};
use crate::ties::Tolerance;
use crate::{Error, Result};

/// How a tree was made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Origin {
    /// `None` for an imported tree.
    pub method: Option<Method>,
    pub ties: Ties,
    pub tolerance: Tolerance,
    pub max_height: Option<f64>,
    /// Whether the distances were a sparse graph.
    pub is_sparse: bool,
}

impl Origin {
    pub fn imported(ties: Ties, tolerance: Tolerance) -> Self {
        Self { method: None, ties, tolerance, max_height: None, is_sparse: false }
    }
}

impl From<&Settings> for Origin {
    fn from(&Settings { method, ties, tolerance, max_height }: &Settings) -> Self {
        Self { method: Some(method), ties, tolerance, max_height, is_sparse: false }
    }
}

pub struct Dendrogram {
    origin: Origin,
    heights: Buffer<f64>,
    sizes: Buffer<u32>,
    starts: Buffer<u32>,
    /// Node `n + i` has the children `children[offsets[i]..offsets[i + 1]]`.
    offsets: Buffer<u32>,
    children: Buffer<Node>,
    leaf_order: Buffer<Node>,
    /// The linkage values of a binary centroid or median tree, inversions included.
    raw_values: Option<Vec<f64>>,
    parents: OnceLock<Vec<Node>>,
    ancestors: OnceLock<ancestors::Index>,
}

impl Dendrogram {
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Records that the distances were a sparse graph.
    pub fn marked_sparse(mut self) -> Self {
        self.origin.is_sparse = true;
        self
    }

    #[inline]
    pub fn n_leaves(&self) -> usize {
        self.leaf_order.len()
    }

    #[inline]
    pub fn n_nodes(&self) -> usize {
        self.heights.len()
    }

    #[inline]
    pub fn root(&self) -> Node {
        self.n_nodes() as Node - 1
    }

    /// The nodes that are not leaves, lowest first.
    #[inline]
    pub fn internal_nodes(&self) -> Range<Node> {
        self.n_leaves() as Node..self.n_nodes() as Node
    }

    /// One entry per node. Parts that never merge join at infinity.
    #[inline]
    pub fn heights(&self) -> &[f64] {
        &self.heights
    }

    /// The number of leaves below each node.
    #[inline]
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// Where each node's leaves begin in the leaf order. For a leaf, that is its own place.
    #[inline]
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    #[inline]
    pub fn leaf_order(&self) -> &[Node] {
        &self.leaf_order
    }

    /// One entry per node. The root is its own parent.
    pub fn parents(&self) -> &[Node] {
        self.parents.get_or_init(|| {
            let mut parents = vec![self.root(); self.n_nodes()];
            for (node, children) in self.families() {
                children.iter().for_each(|&child| parents[child as usize] = node);
            }
            parents
        })
    }

    /// A node's children, in leaf order. A leaf has none.
    #[inline]
    pub fn children(&self, node: Node) -> &[Node] {
        match (node as usize).checked_sub(self.n_leaves()) {
            Some(i) => &self.children[self.offsets[i] as usize..self.offsets[i + 1] as usize],
            None => &[],
        }
    }

    /// Each internal node with its children, lowest first.
    #[inline]
    pub fn families(&self) -> impl DoubleEndedIterator<Item = (Node, &[Node])> + ExactSizeIterator {
        let children = &*self.children;
        let lists = self.offsets.windows(2).map(|at| &children[at[0] as usize..at[1] as usize]);
        self.internal_nodes().zip(lists)
    }

    /// The children of all internal nodes, one node after another.
    pub fn all_children(&self) -> &[Node] {
        &self.children
    }

    /// The places in the leaf order that a node covers.
    #[inline]
    pub fn span(&self, node: Node) -> Range<usize> {
        let start = self.starts[node as usize] as usize;
        start..start + self.sizes[node as usize] as usize
    }

    /// The leaves below a node, in leaf order.
    #[inline]
    pub fn leaves(&self, node: Node) -> &[Node] {
        &self.leaf_order[self.span(node)]
    }

    fn check_point_count(&self, n_points: usize) -> Result<()> {
        match self.n_leaves() {
            n if n == n_points => Ok(()),
            n => Err(Error::invalid(format!(
                "the data has {n_points} rows, but the tree has {n} leaves"
            ))),
        }
    }
}

impl fmt::Debug for Dendrogram {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.families().map(|(node, children)| (children, self.heights[node as usize]));
        formatter.debug_list().entries(nodes).finish()
    }
}

/// Joins neighbours in rounds until one item is left: a balanced binary tree that keeps their order.
fn pair_up<T: Copy>(items: &mut [T], mut join: impl FnMut(T, T) -> T) -> T {
    let mut len = items.len();
    while len > 1 {
        for i in 0..len / 2 {
            items[i] = join(items[2 * i], items[2 * i + 1]);
        }
        if len % 2 == 1 {
            items[len / 2] = items[len - 1];
        }
        len = len.div_ceil(2);
    }
    items[0]
}
