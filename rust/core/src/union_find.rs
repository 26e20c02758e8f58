//! Disjoint sets, by size and with path halving: nearly constant time per operation.

use std::hint::select_unpredictable;

use crate::runtime::simd::prefetch;

#[derive(Debug, Clone)]
pub struct UnionFind {
    /// An element's parent, or for a root the negated size of its set.
    links: Vec<i32>,
}

impl UnionFind {
    pub fn new(n: usize) -> Self {
        Self { links: vec![-1; n] }
    }

    #[inline]
    pub fn find(&mut self, element: u32) -> u32 {
        let mut at = element as usize;
        loop {
            let parent = self.links[at];
            if parent < 0 {
                return at as u32;
            }
            let grandparent = self.links[parent as usize];
            if grandparent < 0 {
                return parent as u32;
            }
            self.links[at] = grandparent;
            at = grandparent as usize;
        }
    }

    /// Asks the cache for what a later [`find`](Self::find) will read first.
    #[inline]
    pub fn prefetch(&self, element: u32) {
        prefetch(self.links.as_ptr().wrapping_add(element as usize));
    }

    /// An element's parent, or itself if it is a root.
    #[inline]
    pub fn parent(&self, element: u32) -> u32 {
        let link = self.links[element as usize];
        select_unpredictable(link < 0, element, link as u32)
    }

    /// The number of elements in the set of `root`.
    #[inline]
    pub fn size(&self, root: u32) -> u32 {
        self.links[root as usize].unsigned_abs()
    }

    /// Joins two different roots and returns the one that stays a root.
    #[inline]
    pub fn link(&mut self, a: u32, b: u32) -> u32 {
        let (kept, absorbed) = if self.size(a) >= self.size(b) { (a, b) } else { (b, a) };
        self.links[kept as usize] += self.links[absorbed as usize];
        self.links[absorbed as usize] = kept as i32;
        kept
    }

    /// Joins the sets of two elements, and tells whether they were apart.
    #[inline]
    pub fn union(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            self.link(a, b);
        }
        a != b
    }
}
