//! The first Borůvka rounds, inside one block of the tree and from shortlists alone.
//!
//! A part's shortest listed edge is its shortest edge if it lies below the floor of every member.
//! Such edges are taken while they stay inside the block, so a block needs no other thread's
//! results and its lists never leave the cache.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*, u32x16};

use super::cloud::{INFINITE_KEY, View};
use super::links::{Link, thin_out};
use super::neighbours::{Finder, LISTED, Shortlists};
use super::parts::{Choice, contract};
use crate::runtime::Job;
use crate::single::forest::Edge;
use crate::space::kd::{LANES, Lanes, lanes_of};
use crate::space::points::terms::Term;
use crate::{Result, vectorized};

/// The label of every point in another block.
const FOREIGN: u32 = u32::MAX;
/// A round that removes fewer parts than one for this many points is the last.
const POINTS_PER_JOIN: usize = 24;

/// Memory that one thread reuses from block to block.
#[derive(Default)]
pub(super) struct Scratch {
    lists: Vec<Shortlists>,
    links: Vec<Link>,
}

#[derive(Default)]
pub(super) struct Block {
    pub forest: Vec<Edge>,
    /// The listed edges that still join different parts.
    pub links: Vec<Link>,
    /// The number of slots in each part.
    pub sizes: Vec<u32>,
}

struct Rounds<'a, T> {
    view: View<'a, T>,
    first_slot: u32,
    lists: &'a mut [Shortlists],
    /// The part of each slot, then `FOREIGN`.
    labels: Vec<u32>,
    /// The least floor in each part.
    floors: Vec<u32>,
}

/// Writes each slot's part, numbered from 0, and floor.
pub(super) fn solve<T: Term>(
    view: View<T>,
    leaves: Range<usize>,
    (labels, floors): (&mut [Lanes<u32>], &mut [Lanes<u32>]),
    Scratch { lists, links }: &mut Scratch,
    job: &Job,
) -> Result<Block> {
    lists.clear();
    let mut finder = Finder::new();
    let (mut starting_labels, mut starting_floors) = (Vec::new(), Vec::new());
    for (leaf, floors) in leaves.clone().zip(floors) {
        job.check()?;
        let mut found = finder.shortlists_of(&view, leaf);
        let (first, filled) = (starting_floors.len() as u32, view.tree.filled(leaf));
        // An unused lane lists nothing and follows the last point, so it never makes a leaf mixed.
        found.floors[filled..].fill(INFINITE_KEY);
        found.keys.iter_mut().for_each(|keys| keys[filled..].fill(INFINITE_KEY));
        starting_labels.extend((0..LANES).map(|lane| first + lane.min(filled - 1) as u32));
        starting_floors.extend(&found.floors[..filled]);
        *floors = found.floors;
        lists.push(found);
    }
    starting_labels.push(FOREIGN);
    let n = starting_floors.len();
    let first_slot = (leaves.start * LANES) as u32;
    let mut rounds =
        Rounds { view, first_slot, lists, labels: starting_labels, floors: starting_floors };

    let mut forest = Vec::with_capacity(n);
    loop {
        let choices = vectorized!(simd => rounds.choose(simd));
        let (count, numbers) = contract(&choices, &mut forest);
        rounds.renumber(count, &numbers);
        vectorized!(simd => rounds.strike_inner_edges(simd));
        if (choices.len() - count) * POINTS_PER_JOIN < n {
            break;
        }
    }
    labels.as_flattened_mut().copy_from_slice(&rounds.labels[..leaves.len() * LANES]);
    let mut sizes = vec![0; rounds.floors.len()];
    labels.as_flattened().iter().for_each(|&label| sizes[label as usize] += 1);
    job.advance(n)?;
    vectorized!(simd => rounds.list_links(simd, links));
    Ok(Block { forest, links: links.clone(), sizes })
}

/// One bit for each listed edge whose key is below its lane's limit.
#[inline(always)]
fn entries_below<S: Simd>(lists: &Shortlists, limits: u32x16<S>) -> [u64; LISTED.div_ceil(4)] {
    let mut words = [0; LISTED.div_ceil(4)];
    for (k, keys) in lists.keys.iter().enumerate() {
        words[k / 4] |= limits.simd_gt(*keys).to_bitmask() << (k % 4 * LANES);
    }
    words
}

#[inline(always)]
fn label_of(labels: &[u32], first_slot: u32, slot: u32) -> u32 {
    labels[(slot.wrapping_sub(first_slot) as usize).min(labels.len() - 1)]
}

impl<T: Term> Rounds<'_, T> {
    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S) -> Vec<Choice> {
        let labels = self.labels.as_chunks::<LANES>().0;
        let mut limits = vec![INFINITE_KEY; self.floors.len()];
        for (lists, labels) in self.lists.iter().zip(labels) {
            let mut least = u32x16::splat(simd, INFINITE_KEY);
            for keys in lists.keys {
                least = least.min(keys);
            }
            for (&label, key) in labels.iter().zip(least.to_array()) {
                limits[label as usize] = limits[label as usize].min(key);
            }
        }
        for (limit, &floor) in limits.iter_mut().zip(&self.floors) {
            let contenders = *limit + self.view.ruler.key_reach();
            *limit = if contenders <= floor { contenders } else { 0 };
        }

        let mut choices = vec![Choice::NONE; limits.len()];
        let first_slots = (self.first_slot..).step_by(LANES);
        for ((lists, labels), first) in self.lists.iter().zip(labels).zip(first_slots) {
            let limits = u32x16::from_fn(simd, |lane| limits[labels[lane] as usize]);
            for (word, entries) in entries_below(lists, limits).into_iter().enumerate() {
                for bit in lanes_of(entries) {
                    let lane = bit % LANES;
                    let from = first + lane as u32;
                    let to = lists.slots.as_flattened()[word * 64 + bit];
                    let edge = self.view.edge(from, to, self.view.total(from, to));
                    let target = label_of(&self.labels, self.first_slot, to);
                    choices[labels[lane] as usize].improve(Choice { edge, target });
                }
            }
        }
        choices
    }

    fn renumber(&mut self, count: usize, numbers: &[u32]) {
        let mut floors = vec![INFINITE_KEY; count];
        for (&number, &floor) in numbers.iter().zip(&self.floors) {
            floors[number as usize] = floors[number as usize].min(floor);
        }
        self.floors = floors;
        let own = self.labels.len() - 1;
        self.labels[..own].iter_mut().for_each(|label| *label = numbers[*label as usize]);
    }

    #[inline(always)]
    fn strike_inner_edges<S: Simd>(&mut self, simd: S) {
        let infinite = u32x16::splat(simd, INFINITE_KEY);
        let (labels, first_slot) = (&self.labels[..], self.first_slot);
        for (lists, own) in self.lists.iter_mut().zip(labels.as_chunks::<LANES>().0) {
            for (keys, slots) in lists.keys.iter_mut().zip(&lists.slots) {
                let listed = u32x16::load_array_ref(simd, keys);
                if listed.simd_lt(infinite).any_true() {
                    let others =
                        u32x16::from_fn(simd, |lane| label_of(labels, first_slot, slots[lane]));
                    *keys = others.simd_eq(*own).select(infinite, listed).to_array();
                }
            }
        }
    }

    #[inline(always)]
    fn list_links<S: Simd>(&self, simd: S, links: &mut Vec<Link>) {
        links.clear();
        for (lists, first) in self.lists.iter().zip((self.first_slot..).step_by(LANES)) {
            let outer = entries_below(lists, u32x16::splat(simd, INFINITE_KEY));
            for (word, entries) in outer.into_iter().enumerate() {
                for bit in lanes_of(entries) {
                    links.push(Link {
                        from: first + (bit % LANES) as u32,
                        to: lists.slots.as_flattened()[word * 64 + bit],
                        key: lists.keys.as_flattened()[word * 64 + bit],
                    });
                }
            }
        }
        // Slots are below 2³¹, so the complement of a foreign one can stand for its part.
        let own = &self.labels[..self.labels.len() - 1];
        thin_out(links, self.view.ruler.key_reach(), |slot| {
            let at = slot.wrapping_sub(self.first_slot) as usize;
            std::hint::select_unpredictable(at < own.len(), own[at.min(own.len() - 1)], !slot)
        });
    }
}
