//! Borůvka's rounds over the whole tree, from the parts that the blocks left.
//!
//! Invariant: every edge from a point to another part is either among the links, or has a key no
//! less than the point's floor. So links give each part a limit, and only the points whose floors
//! lie below it must search. Large parts wait for their smaller neighbours: their edges are long,
//! so all their points would search, and through subtrees that are still mixed.

use super::block;
use super::cloud::{INFINITE_KEY, View, total_of};
use super::links::{Link, thin_out};
use super::parts::{Choice, contract};
use super::search::{Limit, MIXED, Offer, Round};
use crate::runtime::{Buffer, Job, parallel};
use crate::single::forest::Edge;
use crate::space::kd::Lanes;
use crate::space::points::terms::Term;
use crate::{Result, vectorized};

/// Parts this many times the median size wait. Tuned on the "single" races.
const WAITING_RATIO: u32 = 12;

struct Growth<'a, T> {
    view: View<'a, T>,
    labels: Buffer<Lanes<u32>>,
    node_labels: Vec<u32>,
    floors: Buffer<Lanes<u32>>,
    /// For each block.
    links: Vec<Vec<Link>>,
    /// For each part.
    sizes: Vec<u32>,
}

/// The edges of the minimum spanning tree, in runs that are in no order.
pub(super) fn spanning_edges<T: Term>(view: View<T>, job: &Job) -> Result<Vec<Vec<Edge>>> {
    let tree = view.tree;
    let mut labels = Buffer::zeroed(tree.n_leaves(), "the spatial tree")?;
    let mut floors = Buffer::zeroed(tree.n_leaves(), "the spatial tree")?;
    let outputs = tree.by_block(&mut labels, 1).zip(tree.by_block(&mut floors, 1));
    let mut blocks: Vec<_> = tree.blocks().iter().map(|_| block::Block::default()).collect();
    let work = tree.blocks().iter().zip(outputs).zip(&mut blocks);
    parallel::fold(work, block::Scratch::default, |scratch, ((leaves, outputs), block)| {
        *block = block::solve(view, leaves.clone(), outputs, scratch, job)?;
        Ok(())
    })?;

    let node_labels = vec![MIXED; tree.n_nodes()];
    let mut growth =
        Growth { view, labels, node_labels, floors, links: Vec::new(), sizes: Vec::new() };
    let (mut forests, mut firsts) = (Vec::new(), Vec::new());
    for block in blocks {
        firsts.push(growth.sizes.len() as u32);
        growth.sizes.extend(block.sizes);
        growth.links.push(block.links);
        forests.push(block.forest);
    }
    growth.relabel(|block, label| firsts[block] + label)?;

    job.begin("joining", growth.sizes.len() - 1);
    while growth.sizes.len() > 1 {
        let mut forest = Vec::new();
        let (count, numbers) = contract(&growth.choose(job)?, &mut forest);
        let mut sizes = vec![0; count];
        numbers.iter().zip(&growth.sizes).for_each(|(&part, size)| sizes[part as usize] += size);
        growth.sizes = sizes;
        growth.relabel(|_, label| numbers[label as usize])?;
        job.advance(forest.len())?;
        forests.push(forest);
    }
    Ok(forests)
}

impl<T: Term> Growth<'_, T> {
    /// `renumber` takes a block and a label.
    fn relabel(&mut self, renumber: impl Fn(usize, u32) -> u32 + Sync) -> Result<()> {
        let tree = self.view.tree;
        let blocks =
            tree.by_block(&mut self.labels, 1).zip(tree.by_block(&mut self.node_labels, 1));
        parallel::for_each(blocks.enumerate(), |(block, (labels, leaf_labels))| {
            for (labels, leaf_label) in labels.iter_mut().zip(leaf_labels) {
                if *leaf_label == MIXED {
                    *labels = labels.map(|label| renumber(block, label));
                    let differing = labels.iter().fold(0, |bits, label| bits | label ^ labels[0]);
                    *leaf_label = if differing == 0 { labels[0] } else { MIXED };
                } else {
                    *leaf_label = renumber(block, *leaf_label);
                    labels.fill(*leaf_label);
                }
            }
            Ok(())
        })?;
        for (fork, children) in tree.forks() {
            let [left, right] = children.map(|child| self.node_labels[child]);
            self.node_labels[fork] = if left == right { left } else { MIXED };
        }
        Ok(())
    }

    /// No limit for the parts that choose, which are at least half, and zero for those that wait.
    fn starting_limits(&self) -> Vec<Limit> {
        let mut sizes = self.sizes.clone();
        let median = *sizes.select_nth_unstable((self.sizes.len() - 1) / 2).1;
        let largest = (0..self.sizes.len()).max_by_key(|&part| self.sizes[part]);
        let waits = |part| Some(part) == largest || self.sizes[part] / WAITING_RATIO >= median;
        (0..sizes.len())
            .map(|part| Limit::new(if waits(part) { 0.0 } else { f64::INFINITY }))
            .collect()
    }

    fn choose(&mut self, job: &Job) -> Result<Vec<Choice>> {
        let (tree, limits) = (self.view.tree, self.starting_limits());
        let (labels, node_labels) = (&self.labels[..], &self.node_labels[..]);
        let round = Round { view: self.view, labels, node_labels, limits: &limits };
        let mut offers = parallel::map(&mut self.links, |links| Ok(round.offer_links(links)))?;

        let blocks = tree.blocks().iter().zip(tree.by_block(&mut self.floors, 1));
        let outputs = offers.iter_mut().zip(&mut self.links);
        parallel::for_each(blocks.zip(outputs), |((leaves, floors), (offers, links))| {
            let mut pending = Vec::new();
            vectorized!(simd => {
                for (leaf, floors) in leaves.clone().zip(floors) {
                    job.check()?;
                    round.search(simd, leaf, floors, &mut pending, (offers, links));
                }
                Ok(())
            })
        })?;

        let mut choices = vec![Choice::NONE; limits.len()];
        offers
            .iter()
            .flatten()
            .for_each(|offer| choices[offer.part as usize].improve(offer.choice));
        Ok(choices)
    }
}

impl<T: Term> Round<'_, T> {
    /// Drops the links inside a part, and offers those that may be a part's shortest edge.
    fn offer_links(&self, links: &mut Vec<Link>) -> Vec<Offer> {
        let (view, labels) = (&self.view, self.labels.as_flattened());
        thin_out(links, view.ruler.key_reach(), |slot| labels[slot as usize]);
        // Keys alone set the limits first, since an exact length costs two cache misses.
        for link in &*links {
            let beyond = (link.key + view.ruler.key_reach()).min(INFINITE_KEY);
            self.limits[labels[link.from as usize] as usize].lower(total_of(beyond));
        }
        let mut offers = Vec::new();
        for &Link { from, to, key } in &*links {
            let part = labels[from as usize];
            let limit = &self.limits[part as usize];
            if total_of(key) < limit.get() {
                let total = view.total(from, to);
                let edge = view.edge(from, to, total);
                limit.lower(view.ruler.totals_of(edge.length).end);
                offers.push(Offer { part, choice: Choice { edge, target: labels[to as usize] } });
            }
        }
        offers
    }
}
