//! `ties="merge"`: every connected group of tied pairs becomes one node, all at once.

use super::{Engine, Groups};
use crate::Result;
use crate::merges::Node;
use crate::union_find::UnionFind;

pub(super) fn run(engine: &mut Engine) -> Result<()> {
    // Every cluster that it joins dies in the same step, so it never needs resetting.
    let mut parts = UnionFind::new(2 * engine.merges.n_leaves());
    let mut members: Vec<(Node, Node, f64)> = Vec::new();
    let (mut pairs, mut groups, mut values) = (Vec::new(), Groups::default(), Vec::new());
    while let Some(least) = engine.least()? {
        let limit = engine.tolerance.limit(least);
        members.clear();
        while let Some(owner) = engine.queue.take(engine.clusters, limit, engine.job)? {
            engine.job.check()?;
            pairs.clear();
            engine.queue.pairs(engine.clusters, owner, limit, &mut pairs);
            let mut root = parts.find(owner);
            let mut value = f64::INFINITY;
            for pair in &pairs {
                value = value.min(pair.value);
                let other = parts.find(pair.cluster);
                if other != root {
                    if parts.size(other) == 1 {
                        members.push((0, other, f64::INFINITY));
                    }
                    root = parts.link(root, other);
                }
            }
            members.push((0, owner, value));
            if parts.size(root) as usize == engine.queue.n_live() {
                break;
            }
        }
        members.iter_mut().for_each(|(root, member, _)| *root = parts.find(*member));
        members.sort_unstable_by_key(|&(root, member, value)| (root, member, value.to_bits()));
        members.dedup_by_key(|&mut (_, member, _)| member);
        groups.clear();
        values.clear();
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            groups.push(group.iter().map(|&(_, member, _)| member));
            values.push(group.iter().fold(f64::INFINITY, |least, member| least.min(member.2)));
        }
        engine.merge(&groups, &values, &|_, _, _| ())?;
    }
    Ok(())
}
