//! Each search on its own. Through the public interface the splitter answers all small cases.

use std::sync::Mutex;

use super::chain::Chain;
use super::place::Placer;
use super::split::Splitter;
use super::top::Tops;
use crate::dendrogram::Dendrogram;
use crate::gh::probe::{Attempt, Contest, Effort, Probe};
use crate::gh::{Bracket, Pair, Pairing};
use crate::merges::Merges;
use crate::runtime::Job;
use crate::settings::{Method, Settings};

/// Joins random clusters at integer heights, which rise by up to `rise` and so often tie.
fn random_tree(n: usize, rise: u32, random: &mut fastrand::Rng) -> Dendrogram {
    let mut merges = Merges::new(n);
    let (mut clusters, mut height): (Vec<u32>, _) = ((0..n as u32).collect(), 0);
    while clusters.len() > 1 {
        random.shuffle(&mut clusters);
        height += random.u32(..=rise);
        let node = merges.join(clusters.split_off(clusters.len() - 2), height.into());
        clusters.push(node);
    }
    Dendrogram::from_merges(&merges, &Settings::new(Method::Single), None, &Job::new()).unwrap()
}

fn check_searches_agree(trees: &[Dendrogram; 2], pairing: Pairing, verdicts: &mut [usize; 2]) {
    let (job, effort) = (Job::new(), Effort { deadline: None, threads: 1 });
    let contest = Contest { bracket: Mutex::new(Bracket::default()), effort, job: &job };
    let (chains, floor) = (trees.each_ref().map(Chain::new), pairing.self_distance());
    let tops = Tops::new(chains.each_ref(), floor);
    let Some(mut placer) = Placer::new(&tops, 0) else { return };
    let mut splitter = Splitter::new(0);
    let root = chains.iter().flat_map(|chain| &chain.gaps).fold(0.0, |a: f64, &b| a.max(b));
    for epsilon in (0..=root as u32).rev().map(f64::from) {
        let reach = tops.reach(epsilon, floor);
        let verdict = |attempt: Attempt<Option<Vec<Pair>>>| {
            let witness = attempt.ok()?.map(|pairs| tops.lift(&pairs));
            assert!(witness.as_ref().is_none_or(|witness| witness.distortion <= epsilon));
            Some(witness.is_some())
        };
        let probe = || Probe::new(&contest, epsilon, 2_000_000);
        let split = verdict(splitter.decide(&tops, &reach, &mut probe()));
        if let Some((split, placed)) = split.zip(verdict(placer.decide(&reach, &mut probe()))) {
            assert_eq!(split, placed, "{:?} at {epsilon}", tops.gaps);
            verdicts[usize::from(split)] += 1;
            if !split {
                return;
            }
        }
    }
}

#[test]
fn the_splitter_and_the_placer_agree() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut verdicts = [0; 2];
    for case in 0..1500 {
        let n = if case % 150 == 0 { random.usize(60..140) } else { random.usize(2..24) };
        let (pairing, m) = match case % 3 {
            1 => (Pairing::Bijection, n),
            _ => (Pairing::Correspondence, n + random.usize(..3)),
        };
        let rise = random.u32(1..4);
        let trees = [n, m].map(|n| random_tree(n, rise, &mut random));
        check_searches_agree(&trees, pairing, &mut verdicts);
    }
    assert!(verdicts.iter().all(|&count| count > 1000), "{verdicts:?}");
}
