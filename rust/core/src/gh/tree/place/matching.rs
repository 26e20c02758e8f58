//! Clusters of one tree that are more than ε apart need different leaves of the other.
//!
//! A matching that shows this to be possible is repaired as domains shrink. Clusters that between
//! them use up all their candidates (a Hall set) get those to themselves, after Régin.

use std::ops::Range;

use super::bits::Bits;
use super::domains::{Domains, Spot};

const FREE: usize = usize::MAX;

pub struct Matching<const W: usize> {
    side: usize,
    /// The highest nodes that are at most ε high, in leaf order.
    classes: Vec<usize>,
    /// For each leaf, and for the end, how many classes start before it.
    classes_before: Vec<usize>,
    partners: Vec<usize>,
    owners: Vec<usize>,
    free: Bits<W>,
    /// In an augmenting search, the class from which each leaf was reached.
    reached_from: Vec<usize>,
    queue: Vec<usize>,
    /// The unfinished components: their leaves, and the partners that their owners could take.
    path: Vec<(Bits<W>, Bits<W>)>,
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
            path: Vec::new(),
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

    /// The partners of the classes that hold some leaves.
    #[inline(always)]
    pub fn partners_of(&self, leaves: &Range<usize>) -> &[usize] {
        &self.partners[self.classes_before[leaves.start + 1] - 1..self.classes_before[leaves.end]]
    }

    /// Tells whether every class can be matched.
    pub fn repair(&mut self, domains: &mut Domains<W>) -> bool {
        domains.steps += 2 * self.classes.len();
        let own = &domains.sides[self.side].domains;
        for class in 0..self.classes.len() {
            let partner = self.partners[class];
            if partner != FREE && !own[self.classes[class]].partners.contains(partner) {
                (self.partners[class], self.owners[partner]) = (FREE, FREE);
                self.free.insert(partner);
            }
        }
        (0..self.classes.len())
            .all(|class| self.partners[class] != FREE || self.augment(class, domains))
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
            let own = &domains.sides[self.side].domains;
            let (mut tight, mut gained) = (0, spare);
            for at in 0..before {
                let class = self.queue[at];
                let is_tight = (own[self.classes[class]].partners & spare).is_empty();
                gained.insert_if(self.partners[class], !is_tight);
                self.queue[tight] = class;
                tight += usize::from(is_tight);
            }
            self.queue.truncate(tight);
            spare = gained;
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
        self.separate_hall_sets(spare, domains) | has_changed
    }

    /// Among the leaves that are not spare, partners can only be passed round in cycles. This finds
    /// the strongly connected components (by Gabow's method), and keeps each to itself.
    fn separate_hall_sets(&mut self, spare: Bits<W>, domains: &mut Domains<W>) -> bool {
        let mut unseen = Bits::run(0..self.owners.len()) & !spare;
        let (mut open, mut has_changed) = (Bits::NONE, false);
        while let Some(root) = unseen.first() {
            let mut next = Some(root);
            loop {
                if let Some(leaf) = next {
                    unseen.remove(leaf);
                    open.insert(leaf);
                    domains.steps += 4 * W;
                    self.path.push((
                        Bits::run(leaf..leaf + 1),
                        domains.partners(self.spot(self.owners[leaf])),
                    ));
                }
                let Some((mut leaves, mut wanted)) = self.path.pop() else { break };
                while !(wanted & open & !leaves).is_empty()
                    && let Some(below) = self.path.pop()
                {
                    (leaves, wanted) = (leaves | below.0, wanted | below.1);
                }
                next = (wanted & unseen).first();
                if next.is_some() {
                    self.path.push((leaves, wanted));
                    continue;
                }
                open = open & !leaves;
                if wanted != leaves {
                    has_changed = true;
                    leaves.for_each(|leaf| domains.restrict(self.spot(self.owners[leaf]), leaves));
                }
            }
        }
        has_changed
    }
}
