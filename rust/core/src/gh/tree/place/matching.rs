//! Clusters of one tree that are more than ε apart need different leaves of the other.
//!
//! A matching that shows this to be possible is repaired as domains shrink. Clusters that between
//! them use up all their candidates (a Hall set) get those to themselves, after Régin.

use super::bits::Bits;
use super::domains::{Domains, Spot};

const FREE: usize = usize::MAX;

pub struct Matching<const W: usize> {
    side: usize,
    /// The highest nodes that are at most ε high, in leaf order.
    pub classes: Vec<usize>,
    /// For each leaf, and for the end, how many classes start before it.
    pub classes_before: Vec<usize>,
    pub partners: Vec<usize>,
    owners: Vec<usize>,
    free: Bits<W>,
    /// In an augmenting search, the class from which each leaf was reached.
    reached_from: Vec<usize>,
    queue: Vec<usize>,
}

impl<const W: usize> Matching<W> {
    /// `favourites` suggests a partner for each leaf.
    pub fn new(domains: &Domains<W>, side: usize, favourites: &[usize]) -> Self {
        let own = &domains.sides[side];
        let (nodes, m) = (&own.shape.nodes, domains.sides[1 - side].shape.n_leaves);
        let is_class = |&node: &usize| {
            own.demands[node] == 1
                && (nodes[node].parent == node || own.demands[nodes[node].parent] > 1)
        };
        let mut classes: Vec<usize> = (0..nodes.len()).filter(is_class).collect();
        classes.sort_by_key(|&node| nodes[node].leaves.start);
        let before = |leaf| classes.partition_point(|&node| nodes[node].leaves.start < leaf);
        let mut matching = Self {
            side,
            classes_before: (0..=own.shape.n_leaves).map(before).collect(),
            partners: vec![FREE; classes.len()],
            classes,
            owners: vec![FREE; m],
            free: Bits::run(0..m),
            reached_from: vec![0; m],
            queue: Vec::new(),
        };
        for class in 0..matching.classes.len() {
            let favourite = favourites[nodes[matching.classes[class]].leaves.start];
            if matching.free.contains(favourite) {
                matching.free.remove(favourite);
                (matching.partners[class], matching.owners[favourite]) = (favourite, class);
            }
        }
        matching
    }

    #[inline(always)]
    fn spot(&self, class: usize) -> Spot {
        Spot { side: self.side, node: self.classes[class] }
    }

    /// Matches every class, or fails with one that cannot be.
    pub fn repair(&mut self, domains: &mut Domains<W>) -> Result<(), Spot> {
        domains.steps += 2 * self.classes.len();
        let mut has_lost = false;
        for class in 0..self.classes.len() {
            let partner = self.partners[class];
            if partner != FREE
                && !domains.sides[self.side].domains[self.classes[class]].partners.contains(partner)
            {
                (self.partners[class], self.owners[partner]) = (FREE, FREE);
                self.free.insert(partner);
            }
            has_lost |= self.partners[class] == FREE;
        }
        for class in (0..self.classes.len()).take_while(|_| has_lost) {
            if self.partners[class] == FREE && !self.augment(class, domains) {
                return Err(self.spot(class));
            }
        }
        Ok(())
    }

    fn augment(&mut self, start: usize, domains: &mut Domains<W>) -> bool {
        let mut unseen = !Bits::NONE;
        self.queue.clear();
        self.queue.push(start);
        let mut next = 0;
        while let Some(&class) = self.queue.get(next) {
            next += 1;
            domains.steps += 4 * W;
            let fresh = domains.partners(self.spot(class)) & unseen;
            if let Some(mut leaf) = (fresh & self.free).first() {
                self.free.remove(leaf);
                self.reached_from[leaf] = class;
                while leaf != FREE {
                    self.owners[leaf] = self.reached_from[leaf];
                    leaf = std::mem::replace(&mut self.partners[self.owners[leaf]], leaf);
                }
                return true;
            }
            unseen = unseen & !fresh;
            fresh.for_each(|leaf| {
                self.reached_from[leaf] = class;
                self.queue.push(self.owners[leaf]);
            });
        }
        false
    }

    /// Keeps other classes off the leaves of Hall sets, and tells whether that changed anything.
    pub fn reserve(&mut self, domains: &mut Domains<W>) -> bool {
        let mut spare = self.free;
        self.queue.clear();
        self.queue.extend(0..self.classes.len());
        loop {
            let before = self.queue.len();
            domains.steps += before * W;
            self.queue.retain(|&class| {
                let spot = Spot { side: self.side, node: self.classes[class] };
                let is_tight = (domains.partners(spot) & spare).is_empty();
                if !is_tight {
                    spare.insert(self.partners[class]);
                }
                is_tight
            });
            if self.queue.is_empty() {
                return false;
            } else if self.queue.len() == before {
                break;
            }
        }
        let mut has_changed = false;
        for class in (0..self.classes.len()).filter(|&class| spare.contains(self.partners[class])) {
            if !(domains.partners(self.spot(class)) & !spare).is_empty() {
                domains.restrict(self.spot(class), spare);
                has_changed = true;
            }
        }
        has_changed
    }
}
