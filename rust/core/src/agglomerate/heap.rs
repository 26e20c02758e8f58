//! A min-heap that can also be read in order without being emptied.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const ARITY: usize = 4;

pub struct Heap<T>(Vec<T>);

impl<T: Ord + Copy> Heap<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    #[inline]
    pub fn first(&self) -> Option<T> {
        self.0.first().copied()
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        let mut at = self.0.len();
        self.0.push(item);
        while at > 0 && item < self.0[(at - 1) / ARITY] {
            self.0[at] = self.0[(at - 1) / ARITY];
            at = (at - 1) / ARITY;
        }
        self.0[at] = item;
    }

    #[inline]
    pub fn remove_first(&mut self) {
        if let Some(last) = self.0.pop()
            && !self.0.is_empty()
        {
            self.replace_first(last);
        }
    }

    #[inline]
    pub fn replace_first(&mut self, item: T) {
        let items = &mut self.0[..];
        let mut at = 0;
        loop {
            let first = ARITY * at + 1;
            let lesser = |a: usize, b: usize| if items[b] < items[a] { b } else { a };
            let child = if first + ARITY <= items.len() {
                lesser(lesser(first, first + 1), lesser(first + 2, first + 3))
            } else if let Some(child) = (first..items.len()).reduce(lesser) {
                child
            } else {
                break;
            };
            if items[child] >= item {
                break;
            }
            items[at] = items[child];
            at = child;
        }
        items[at] = item;
    }

    /// Costs O(k log k) for the first k items.
    pub fn ascending(&self) -> impl Iterator<Item = T> {
        let mut frontier: BinaryHeap<_> =
            self.first().map(|item| Reverse((item, 0))).into_iter().collect();
        std::iter::from_fn(move || {
            let Reverse((item, at)) = frontier.pop()?;
            let children = (ARITY * at + 1..self.0.len()).take(ARITY);
            frontier.extend(children.map(|child| Reverse((self.0[child], child))));
            Some(item)
        })
    }
}
