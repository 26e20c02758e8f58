//! Merging, round after round, the clusters that are certainly each other's nearest.

use super::parts::{Parts, Scratch};
use crate::Result;
use crate::agglomerate::standing::Standing;
use crate::agglomerate::{Groups, Neighbour};
use crate::merges::Node;
use crate::runtime::{Job, parallel};
use crate::settings::{Method, Settings, Ties};
use crate::ties::{Ranks, Tolerance};
use crate::union_find::UnionFind;

/// Covers the rounding in floors.
const FLOOR_MARGIN: f64 = 1.0 + 1e-12;
/// Rounds end when one merges less than this share of the points.
const LAST_ROUND_SHARE: usize = 400;
/// Clusters that one thread looks at in a row.
const RUN: usize = 64;

/// A cluster's nearest.
struct Outlook {
    least: f64,
    /// The greatest value that might tie with it, and the clusters from one to the other.
    widest: f64,
    others: Vec<Neighbour>,
}

#[derive(Default)]
struct Lookout {
    scratch: Scratch,
    others: Vec<Node>,
    masses: Vec<f64>,
    spreads: Vec<f64>,
    values: Vec<f64>,
}

impl Lookout {
    /// `None` if the nearest may be a cluster that is no candidate. That cannot change later.
    fn outlook(&mut self, parts: &Parts, node: Node, tolerance: Tolerance) -> Option<Outlook> {
        let Self { scratch, others, masses, spreads, values } = self;
        parts.candidates(node, others);
        parts.look_up(node, others, scratch);
        [&mut *masses, &mut *spreads, &mut *values]
            .into_iter()
            .for_each(|column| column.resize(others.len(), 0.0));
        for (at, body) in others.iter().map(|&other| parts.get(other).body).enumerate() {
            (masses[at], spreads[at]) = (body.mass, body.spread);
        }
        parts.linkage.values(parts.get(node).body, [&scratch.totals, masses, spreads], values);
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        let limit = tolerance.limit(tolerance.limit(least)) * FLOOR_MARGIN;
        let near = others.iter().zip(&*values).filter(|&(_, &value)| value <= limit);
        (limit < parts.get(node).floor).then(|| Outlook {
            least,
            widest: near.clone().fold(least, |widest, (_, &value)| widest.max(value)),
            others: near.map(|(&cluster, &value)| Neighbour { value, cluster }).collect(),
        })
    }
}

struct Round<'a> {
    /// By node.
    outlooks: &'a [Option<Outlook>],
    /// The live clusters that have an outlook.
    hopeful: &'a [Node],
    tolerance: Tolerance,
}

impl Round<'_> {
    fn each(&self) -> impl Iterator<Item = (Node, &Outlook)> {
        self.hopeful.iter().filter_map(|&node| Some((node, self.outlooks[node as usize].as_ref()?)))
    }

    /// Under "merge": the groups of up to `largest` that all tie, with nothing else as near.
    fn closed_groups(&self, largest: usize, groups: &mut Groups, values: &mut Vec<f64>) {
        let mut tied = UnionFind::new(self.outlooks.len());
        let mut members = Vec::new();
        for (node, &Outlook { least, mut widest, ref others }) in self.each() {
            let mut has_ties = false;
            for other in others.iter().map(|other| other.cluster) {
                match &self.outlooks[other as usize] {
                    Some(theirs) if least <= self.tolerance.limit(theirs.least) => {
                        tied.union(node, other);
                        has_ties = true;
                    }
                    _ => widest = f64::INFINITY,
                }
            }
            members.extend(has_ties.then_some((node, node, least, widest)));
        }
        members.iter_mut().for_each(|(root, node, ..)| *root = tied.find(*node));
        members.sort_unstable_by_key(|&(root, ..)| root);
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let least = group.iter().fold(f64::INFINITY, |least, member| least.min(member.2));
            let is_whole = group.len() == tied.size(group[0].0) as usize && group.len() <= largest;
            if is_whole && group.iter().all(|member| member.3 <= self.tolerance.limit(least)) {
                groups.push(group.iter().map(|member| member.1));
                values.push(least);
            }
        }
    }

    /// Under "break": the pairs that are first in turn for both their clusters.
    fn first_choices(&self, standings: &[Standing], groups: &mut Groups, values: &mut Vec<f64>) {
        let choice = |node: Node| {
            let Outlook { least, widest, others } = self.outlooks[node as usize].as_ref()?;
            let turn = |other: &Neighbour| {
                standings[node as usize].turn_with(standings[other.cluster as usize])
            };
            match others[..] {
                [only] => Some(only),
                _ => others
                    .iter()
                    .copied()
                    .min_by_key(turn)
                    .filter(|_| *widest <= self.tolerance.limit(*least)),
            }
        };
        for (node, _) in self.each() {
            let is_mutual =
                |other: &Neighbour| choice(other.cluster).is_some_and(|back| back.cluster == node);
            if let Some(other) =
                choice(node).filter(|other| node < other.cluster && is_mutual(other))
            {
                groups.push([node, other.cluster]);
                values.push(other.value);
            }
        }
    }
}

/// Tells whether it has met a tie.
pub fn merge_certain(
    parts: &mut Parts,
    settings: &Settings,
    ranks: &mut dyn FnMut() -> Result<Ranks>,
    job: &Job,
) -> Result<bool> {
    let (n, tolerance) = (parts.merges.n_leaves(), parts.linkage.tolerance(settings.tolerance));
    // A larger group is not reducible under Ward, and gives weights that are no powers of two.
    let largest =
        if matches!(settings.method, Method::Ward | Method::Weighted) { 2 } else { usize::MAX };
    let (mut hopeful, mut outlooks) = (parts.live(), Vec::<Option<Outlook>>::new());
    let (mut standings, mut scratch) = (Vec::new(), Scratch::default());
    let mut has_ties = false;
    loop {
        // Other merges only move clusters away, so an outlook holds while its nearest live.
        outlooks.resize_with(parts.merges.parents().len(), || None);
        let holds =
            |outlook: &Outlook| outlook.others.iter().all(|other| parts.is_live(other.cluster));
        let mut outdated = hopeful.clone();
        outdated.retain(|&node| !outlooks[node as usize].as_ref().is_some_and(holds));
        let found = parallel::fold(
            outdated.chunks(RUN),
            <(Lookout, Vec<_>)>::default,
            |(lookout, found), run| {
                found.extend(
                    run.iter().map(|&node| (node, lookout.outlook(parts, node, tolerance))),
                );
                job.check()
            },
        )?;
        for (node, outlook) in found.into_iter().flat_map(|(_, found)| found) {
            outlooks[node as usize] = outlook;
        }

        let round = Round { outlooks: &outlooks, hopeful: &hopeful, tolerance };
        let (mut groups, mut values) = (Groups::default(), Vec::new());
        has_ties |= round.each().any(|(_, outlook)| outlook.others.len() > 1);
        if settings.ties == Ties::Merge {
            round.closed_groups(largest, &mut groups, &mut values);
        } else {
            if standings.is_empty() && has_ties {
                standings = Standing::all(&ranks()?, |_| 1, &parts.merges);
            }
            round.first_choices(&standings, &mut groups, &mut values);
        }
        let mut merged = 0;
        for (group, value) in groups.iter().zip(values) {
            if parts.linkage.height(value) <= settings.ceiling()
                && parts.unite(group, value, &mut scratch)
            {
                merged += group.len() - 1;
                if !standings.is_empty() {
                    standings
                        .push(standings[group[0] as usize].joined(standings[group[1] as usize]));
                }
            }
        }
        if merged <= n / LAST_ROUND_SHARE {
            return Ok(has_ties);
        }
        hopeful.retain(|&node| parts.is_live(node) && outlooks[node as usize].is_some());
        hopeful.extend(outlooks.len() as Node..parts.merges.parents().len() as Node);
    }
}
