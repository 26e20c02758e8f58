//! The tree that is searched: the dendrogram, with each node that is too wide made binary.
//!
//! Ordering k children is a travelling-salesman path, and costs 2^k. The children of a wider node
//! are nested by single linkage instead, and the search is exact over the flips of that nesting.

use std::ops::Range;

use crate::Result;
use crate::dendrogram::Dendrogram;
use crate::merges::Node;
use crate::runtime::Job;
use crate::space::matrix::Matrix;
use crate::union_find::UnionFind;

/// Whether all orders of a node's children are tried. This holds such a node to about a second.
fn is_searched_in_full(children: usize, leaves: usize) -> bool {
    children <= 3 || (children <= 10 && leaves * leaves <= 1 << (24 - children))
}

pub struct Plan {
    children: Vec<Vec<Node>>,
    spans: Vec<Range<usize>>,
    leaf_order: Vec<Node>,
}

impl Plan {
    pub fn new(tree: &Dendrogram, matrix: &Matrix, job: &Job) -> Result<Self> {
        let n = tree.n_leaves();
        let mut children: Vec<Vec<Node>> = vec![Vec::new(); n];
        let mut numbers: Vec<Node> = (0..n as Node).collect();
        for (node, parts) in tree.families() {
            let mut tops: Vec<Node> = parts.iter().map(|&part| numbers[part as usize]).collect();
            if is_searched_in_full(parts.len(), tree.span(node).len()) {
                children.push(tops);
            } else {
                let mut groups = UnionFind::new(parts.len());
                for (_, a, b) in closest_links(tree, parts, matrix, job)? {
                    let (a, b) = (groups.find(a), groups.find(b));
                    children.push(vec![tops[a as usize], tops[b as usize]]);
                    tops[groups.link(a, b) as usize] = children.len() as Node - 1;
                }
            }
            numbers.push(children.len() as Node - 1);
        }

        let mut spans = vec![0..1; children.len()];
        for node in n..children.len() {
            spans[node].end = children[node].iter().map(|&child| spans[child as usize].len()).sum();
        }
        for node in (n..children.len()).rev() {
            let mut start = spans[node].start;
            for &child in &children[node] {
                let span = &mut spans[child as usize];
                *span = start..start + span.len();
                start = span.end;
            }
        }
        let mut leaf_order = vec![0; n];
        (0..).zip(&spans[..n]).for_each(|(leaf, span)| leaf_order[span.start] = leaf);
        Ok(Self { children, spans, leaf_order })
    }

    pub fn root(&self) -> Node {
        self.children.len() as Node - 1
    }

    pub fn leaf_order(&self) -> &[Node] {
        &self.leaf_order
    }

    pub fn children(&self, node: Node) -> &[Node] {
        &self.children[node as usize]
    }

    pub fn span(&self, node: Node) -> Range<usize> {
        self.spans[node as usize].clone()
    }

    /// Which child of `node` covers a place.
    pub fn child_at(&self, node: Node, place: usize) -> usize {
        self.children(node).partition_point(|&child| self.span(child).end <= place)
    }

    /// The spans of a node's children, or a leaf's own.
    pub fn sides(&self, node: Node) -> impl Iterator<Item = Range<usize>> {
        let own = self.children(node).is_empty().then_some(node);
        self.children(node).iter().copied().chain(own).map(|side| self.span(side))
    }

    /// Where an order of `node` can end, if it begins at `place`.
    pub fn far_ends(&self, node: Node, place: usize) -> [Range<usize>; 2] {
        let whole = self.span(node);
        match self.children(node).get(self.child_at(node, place)) {
            Some(&near) => [whole.start..self.span(near).start, self.span(near).end..whole.end],
            None => [whole.start..whole.start, whole],
        }
    }
}

/// A minimum spanning tree of the parts, by their closest leaves, in ascending order (Prim).
fn closest_links(
    tree: &Dendrogram,
    parts: &[Node],
    matrix: &Matrix,
    job: &Job,
) -> Result<Vec<(f64, u32, u32)>> {
    let mut outside: Vec<(f64, u32, u32)> =
        (1..parts.len() as u32).map(|part| (f64::INFINITY, 0, part)).collect();
    let (mut links, mut newest) = (Vec::new(), 0);
    while !outside.is_empty() {
        for &leaf in tree.leaves(parts[newest as usize]) {
            job.check()?;
            for link in &mut outside {
                for &other in tree.leaves(parts[link.2 as usize]) {
                    let distance = matrix.get(leaf as usize, other as usize);
                    if distance < link.0 {
                        (link.0, link.1) = (distance, newest);
                    }
                }
            }
        }
        let closest = (1..outside.len())
            .fold(0, |best, i| if outside[i].0 < outside[best].0 { i } else { best });
        links.push(outside.remove(closest));
        newest = links[links.len() - 1].2;
    }
    links.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(links)
}
