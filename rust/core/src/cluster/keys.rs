//! Rows that are known only by their *keys*: how many rows come before each in the order of content.
//!
//! Identical rows share a key, and keys ascend as ranks do. So a forest whose ends are keys is the
//! canonical one, whichever rows were at hand when each of its edges was found.

use super::capped::Components;
use super::pieces::in_global_order;
use super::{edge_tolerance, forest};
use crate::Result;
use crate::dendrogram::Dendrogram;
use crate::merges::Merges;
use crate::runtime::Job;
use crate::settings::Settings;
use crate::single::forest::{self as single, Edge};
use crate::space::graph::keep_least;
use crate::space::points::{Order, Points, Table, Values};
use crate::ties::{Ranks, by_rank};

/// Edges as they travel between processes: two words each.
pub fn to_words(edges: Vec<Edge>) -> Vec<u64> {
    bytemuck::cast_vec(edges)
}

pub fn from_words(words: &[u64]) -> &[Edge] {
    bytemuck::cast_slice(words)
}

/// The order that ranks stand for.
pub(super) fn order_of(ranks: &Ranks) -> Order {
    let n = ranks.rank.len() as u32;
    let rows = by_rank(&ranks.rank);
    let is_first = |&rank: &u32| ranks.twin[rows[rank as usize] as usize] == rank;
    Order { starts: (0..n).filter(is_first).chain([n]).collect(), rows }
}

pub struct Keyed<'a> {
    keys: &'a [u32],
    order: Order,
    labels: Option<&'a [u32]>,
    has_content: bool,
}

impl<'a> Keyed<'a> {
    /// For all the rows or only some. `labels` is each one's rank by label.
    pub fn new(keys: &'a [u32], labels: Option<&'a [u32]>, job: &Job) -> Result<Self> {
        let order = Order::of(&Table::new(Values::U32(keys), keys.len(), 1)?, labels, job)?;
        Ok(Self { keys, order, labels, has_content: true })
    }

    /// For the points of a matrix, whose keys are only their positions.
    pub fn of_matrix(self, is_matrix: bool) -> Self {
        Self { has_content: !is_matrix, ..self }
    }

    pub fn ranks(&self) -> Ranks {
        self.order.ranks()
    }

    /// Renames the ends from keys to places among the distinct rows, and drops unknown ones.
    fn placed(&self, edges: &[Edge]) -> Vec<Edge> {
        let keys: Vec<u32> = self.order.copies().map(|rows| self.keys[rows[0] as usize]).collect();
        let place = |key: u32| match keys.get(key as usize) {
            Some(&same) if same == key => Some(key),
            _ => keys.binary_search(&key).ok().map(|place| place as u32),
        };
        let placed =
            |edge: &Edge| Some(Edge::new(place(edge.low)?, place(edge.high)?, edge.length));
        edges.iter().filter_map(placed).collect()
    }

    /// The minimum spanning forest within reach, between keys. If `known` gives a number of rows and
    /// their forest, it is that of those edges and the pairs of one such row with one of the rest.
    pub fn forest(
        &self,
        points: &Points,
        known: Option<(usize, &[Edge])>,
        settings: &Settings,
        job: &Job,
    ) -> Result<Vec<Edge>> {
        let rows = self.order.distinct();
        let mut edges = match known {
            None => forest::among(points, &rows, settings, job)?,
            Some((n_old, edges)) => {
                let (mut old, mut new, mut edges) = (Vec::new(), Vec::new(), self.placed(edges));
                for (place, copies) in (0..).zip(self.order.copies()) {
                    let is_old = copies.iter().any(|&row| (row as usize) < n_old);
                    if is_old { old.push(place) } else { new.push(place) }
                }
                keep_least(rows.len(), &mut edges, edge_tolerance(settings), job)?;
                forest::across(points, &rows, [&old, &new], edges, settings, job)?
            }
        };
        let key = |place: u32| self.keys[rows[place as usize] as usize];
        edges.iter_mut().for_each(|edge| (edge.low, edge.high) = (key(edge.low), key(edge.high)));
        Ok(edges)
    }

    pub fn components(&self, forest: &[Edge]) -> Components {
        Components::of_distinct(&self.order, &self.placed(forest))
    }

    /// The single-linkage tree of a forest in ascending order.
    pub fn single(&self, forest: &[Edge], settings: &Settings, job: &Job) -> Result<Dendrogram> {
        let merges =
            single::merges(self.order.n_distinct(), &self.placed(forest), settings.ceiling(), job)?;
        self.tree(&self.order.merges_with_copies(merges, 1.0, settings.ties, job)?, settings, job)
    }

    /// The tree of merges that are listed one component after another.
    pub fn assemble(&self, merges: Merges, settings: &Settings, job: &Job) -> Result<Dendrogram> {
        self.tree(&in_global_order(merges, &self.ranks(), settings, job)?, settings, job)
    }

    fn tree(&self, merges: &Merges, settings: &Settings, job: &Job) -> Result<Dendrogram> {
        let by_content = self.has_content.then(|| self.order.rank());
        Dendrogram::from_merges(merges, settings, self.labels.or(by_content.as_deref()), job)
    }
}
