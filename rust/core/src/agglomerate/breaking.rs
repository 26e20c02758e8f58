//! `ties="break"`: one pair at a time, chosen among the tied ones by canonical rank.
//!
//! A *level* is a least value and all that ties with it. Its pairs merge in [turn](super::standing).
//! An inversion opens a level below the current one, so levels form a stack.

use super::heap::Heap;
use super::queue::Queue;
use super::standing::{Standing, Turn};
use super::{Engine, Groups, Neighbour};
use crate::Result;
use crate::merges::Node;
use crate::ties::Ranks;

/// The partners that a cluster remembers at first. The number doubles each time they have all died.
const FIRST_PARTNERS: usize = 4;

/// A cluster with tied pairs.
struct Owner {
    cluster: Node,
    /// The first of its partners in turn, the very first at the end.
    partners: Vec<Neighbour>,
    /// How many to remember when those have died, or 0 if there are no others.
    more: usize,
}

struct Level {
    value: f64,
    limit: f64,
    owners: Vec<Owner>,
    /// A lower bound on each owner's next turn, and its index.
    turns: Heap<(Turn, u32)>,
}

impl Level {
    fn admit(&mut self, cluster: Node, engine: &Engine, standings: &[Standing]) {
        let own = standings[cluster as usize];
        let mut owner = Owner { cluster, partners: Vec::new(), more: FIRST_PARTNERS };
        let mut earliest = own.earliest_turn(self.value);
        // A long list of ties costs a scan. By its turn the cluster has often merged already.
        if engine.queue.lists_all(cluster, self.limit) {
            owner.find_partners(engine, self.limit, standings, &mut Vec::new());
            let first = owner.partners.last();
            earliest = first.map_or(0, |first| own.turn_with(standings[first.cluster as usize]));
        }
        self.turns.push((earliest, self.owners.len() as u32));
        self.owners.push(owner);
    }

    /// The first live pair in turn. Owners with none left go back to the queue.
    fn next_pair(
        &mut self,
        engine: &mut Engine,
        standings: &[Standing],
        scratch: &mut Vec<Neighbour>,
    ) -> Result<Option<(Node, Neighbour)>> {
        while let Some((earliest, index)) = self.turns.first() {
            let owner = &mut self.owners[index as usize];
            if !engine.queue.is_live(owner.cluster) {
                owner.partners = Vec::new();
                self.turns.remove_first();
                continue;
            }
            while owner.partners.pop_if(|partner| !engine.queue.is_live(partner.cluster)).is_some()
            {
            }
            if let Some(&partner) = owner.partners.last() {
                let own = standings[owner.cluster as usize];
                let turn = own.turn_with(standings[partner.cluster as usize]);
                if turn <= earliest {
                    return Ok(Some((owner.cluster, partner)));
                }
                self.turns.replace_first((turn, index));
            } else if owner.more > 0 {
                engine.job.check()?;
                owner.find_partners(engine, self.limit, standings, scratch);
            } else {
                self.turns.remove_first();
                engine.queue.requeue(owner.cluster);
            }
        }
        Ok(None)
    }

    fn upcoming(&self, queue: &Queue, count: usize, out: &mut Vec<Node>) {
        let owners = self.turns.ascending().map(|(_, index)| &self.owners[index as usize]);
        for owner in owners.filter(|owner| queue.is_live(owner.cluster)).take(count) {
            out.push(owner.cluster);
            let partners = owner.partners.iter().rev().copied();
            let partners = partners.chain(queue.listed(owner.cluster, self.limit));
            out.extend(
                partners.map(|partner| partner.cluster).filter(|&c| queue.is_live(c)).take(2),
            );
        }
    }
}

impl Owner {
    fn find_partners(
        &mut self,
        engine: &Engine,
        limit: f64,
        standings: &[Standing],
        tied: &mut Vec<Neighbour>,
    ) {
        tied.clear();
        engine.queue.pairs(engine.clusters, self.cluster, limit, tied);
        let own = standings[self.cluster as usize];
        let turn = |partner: &Neighbour| own.turn_with(standings[partner.cluster as usize]);
        let count =
            if engine.queue.lists_all(self.cluster, limit) { tied.len() } else { self.more };
        let mut latest = Turn::MAX;
        for partner in &*tied {
            if turn(partner) < latest {
                self.partners.push(*partner);
                if self.partners.len() == 4 * count {
                    latest = turn(self.partners.select_nth_unstable_by_key(count, turn).1);
                    self.partners.truncate(count);
                }
            }
        }
        self.partners.sort_unstable_by_key(|partner| !turn(partner));
        self.more = if self.partners.len() < tied.len() { 2 * count } else { 0 };
    }
}

/// The one pair that `owners` have up to `limit`, if there is only one.
fn sole_pair(
    engine: &Engine,
    owners: &[Node],
    limit: f64,
    pairs: &mut Vec<Neighbour>,
) -> Option<(Node, Neighbour)> {
    if owners.len() > 2 {
        return None;
    }
    pairs.clear();
    owners.iter().for_each(|&owner| engine.queue.pairs(engine.clusters, owner, limit, pairs));
    match (owners, &pairs[..]) {
        (&[owner], &[partner]) => Some((owner, partner)),
        (&[a, b], &[of_a, of_b]) if (of_a.cluster, of_b.cluster) == (b, a) => Some((a, of_a)),
        _ => None,
    }
}

pub(super) fn run(engine: &mut Engine, ranks: &mut dyn FnMut() -> Result<Ranks>) -> Result<()> {
    let mut levels: Vec<Level> = Vec::new();
    let mut known: Vec<Standing> = Vec::new();
    let (mut owners, mut scratch, mut groups) = (Vec::new(), Vec::new(), Groups::default());
    while engine.queue.n_live() > 1 {
        let opening = match levels.last() {
            Some(level) => (engine.queue.least(engine.clusters, level.limit, engine.job)?)
                .filter(|&least| engine.tolerance.limit(least) < level.value),
            None => match engine.least()? {
                None => break,
                least => least,
            },
        };
        let limit = match opening {
            Some(value) => engine.tolerance.limit(value),
            None => levels[levels.len() - 1].limit,
        };
        owners.clear();
        while let Some(owner) = engine.queue.take(engine.clusters, limit, engine.job)? {
            owners.push(owner);
        }
        let mut pair = opening.and_then(|_| sole_pair(engine, &owners, limit, &mut scratch));
        if pair.is_none() {
            if known.is_empty() {
                known = Standing::all(
                    &ranks()?,
                    |leaf| engine.clusters.starting_size(leaf),
                    &engine.merges,
                );
            }
            if let Some(value) = opening {
                let turns = Heap::with_capacity(owners.len());
                levels.push(Level { value, limit, owners: Vec::new(), turns });
            }
            let level = levels.last_mut().expect("a level is open");
            owners.iter().for_each(|&owner| level.admit(owner, engine, &known));
            pair = level.next_pair(engine, &known, &mut scratch)?;
        }
        let Some((owner, partner)) = pair else {
            levels.pop();
            continue;
        };
        if !known.is_empty() {
            known.push(known[owner as usize].joined(known[partner.cluster as usize]));
        }
        groups.clear();
        groups.push([owner, partner.cluster]);
        engine.merge(&groups, &[partner.value], &|queue, count, out| {
            levels.iter().rev().take(2).for_each(|level| level.upcoming(queue, count, out));
        })?;
    }
    Ok(())
}
