//! The tree up to a height, one component at a time.
//!
//! Complete, average, weighted and Hausdorff linkage are never below the least distance between two
//! clusters. So no merge up to a height joins two components of single linkage at that height, and each
//! can be clustered by itself. Memory is the matrix of the largest, or for complete linkage the list of
//! its near pairs if that is smaller.

use super::keys::order_of;
use super::matrix::{self, Ranking};
use super::{forest, pieces, reach};
use crate::agglomerate::{self, Groups, graph::Complete};
use crate::merges::Merges;
use crate::runtime::{Buffer, Job, memory, parallel};
use crate::settings::{Method, Settings, Ties};
use crate::single::forest::Edge;
use crate::space::graph::Adjacency;
use crate::space::graph::near::{self, Scope};
use crate::space::matrix::{Entries, Matrix, condensed_rows, pair_count};
use crate::space::points::{Condensed, Order, Points};
use crate::ties::Ranks;
use crate::union_find::UnionFind;
use crate::{Result, single, space};

/// Up to this many rows a component's matrix is in cache, however few of its pairs are near.
const SMALL_COMPONENT: usize = 512;
/// A listed pair takes the memory of four in a matrix, and the time of more than this many.
const PAIRS_PER_EDGE: f64 = 6.0;
const SAMPLE: usize = 128;

/// The components of two or more rows, largest first. The rows of each ascend.
pub struct Components(pub Groups);

impl Components {
    /// From a name below `n` for each of the `n` rows.
    fn named(names: &[u32]) -> Self {
        let mut sizes = vec![0_u32; names.len()];
        names.iter().for_each(|&name| sizes[name as usize] += 1);
        let keyed = (0..).zip(names).map(|(row, &name)| (!sizes[name as usize], name, row));
        let mut keyed: Vec<(u32, u32, u32)> = keyed.filter(|&(size, ..)| !size > 1).collect();
        parallel::sort_by(&mut keyed, Ord::cmp);
        let mut groups = Groups::default();
        keyed.chunk_by(|a, b| a.1 == b.1).for_each(|rows| groups.push(rows.iter().map(|r| r.2)));
        Self(groups)
    }

    /// From a forest over the distinct rows.
    pub(super) fn of_distinct(order: &Order, forest: &[Edge]) -> Self {
        let mut parts = UnionFind::new(order.n_distinct());
        for edge in forest {
            parts.union(edge.low, edge.high);
        }
        let mut names = vec![0; order.rows.len()];
        for (point, copies) in (0..).zip(order.copies()) {
            copies.iter().for_each(|&row| names[row as usize] = parts.find(point));
        }
        Self::named(&names)
    }
}

/// Where a component's distances come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Matrix(&'a Matrix<'a>),
    Points(&'a Points<'a>),
}

/// The merges, and each row's rank among siblings, as [`super::points::merges`] gives them.
pub fn of_points(
    points: &Points,
    settings: &Settings,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<(Merges, Vec<u32>)> {
    let order = Order::of(points.table(), labels, job)?;
    let edges = forest::among(points, &order.distinct(), settings, job)?;
    let merges = if settings.method == Method::Single {
        let merges = single::forest::merges(order.n_distinct(), &edges, settings.ceiling(), job)?;
        order.merges_with_copies(merges, 1.0, settings.ties, job)?
    } else {
        let (components, ranks) = (Components::of_distinct(&order, &edges), order.ranks());
        let merges = Source::Points(points).merges(&components, &ranks, settings, job)?;
        pieces::in_global_order(merges, &ranks, settings, job)?
    };
    Ok((merges, labels.map_or_else(|| order.rank(), <[u32]>::to_vec)))
}

/// For any method but single linkage, which needs no components to read a matrix in one pass.
pub fn of_matrix(
    matrix: &Matrix,
    settings: &Settings,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Merges> {
    let (n, source) = (matrix.n_points(), Source::Matrix(matrix));
    let mut edges = single::matrix::forest(matrix, None, job)?;
    edges.retain(|edge| edge.length <= reach(settings));
    let mut ranks = Ranks::by_position(n);
    let components = Components::of_distinct(&order_of(&ranks), &edges);
    // A copy of most of the matrix would take more memory than clustering all of it in place. But the
    // last bits of a mean can depend on the other points, and must not depend on the route.
    let has_sums = matches!(settings.method, Method::Average | Method::Weighted);
    if let Some(largest) = components.0.iter().next()
        && 2 * pair_count(largest.len()) > pair_count(n)
        && (largest.len() == n || !has_sums)
        && largest.len() > SMALL_COMPONENT
        && !source.suits_list(largest, largest.len(), settings, job)?
    {
        return matrix::merges(matrix, settings, Ranking::ByDistances { labels }, job);
    }
    if settings.ties == Ties::Break && edges.len() > 1 {
        ranks = space::matrix::ranks(matrix, settings.tolerance, labels, job)?;
    }
    let merges = source.merges(&components, &ranks, settings, job)?;
    pieces::in_global_order(merges, &ranks, settings, job)
}

/// The ranks of some rows among themselves.
fn restricted(ranks: &Ranks, rows: &[u32]) -> Ranks {
    let row = |place: &u32| rows[*place as usize] as usize;
    let mut local = Ranks::by_position(rows.len());
    let mut places = local.rank.clone();
    places.sort_unstable_by_key(|place| ranks.rank[row(place)]);
    let mut first = 0;
    for twins in places.chunk_by(|a, b| ranks.twin[row(a)] == ranks.twin[row(b)]) {
        for (rank, &place) in (first..).zip(twins) {
            (local.rank[place as usize], local.twin[place as usize]) = (rank, first);
        }
        first += twins.len() as u32;
    }
    local
}

impl Source<'_> {
    /// The merges of one component after another. `ranks` covers all the source's rows.
    pub fn merges(
        self,
        components: &Components,
        ranks: &Ranks,
        settings: &Settings,
        job: &Job,
    ) -> Result<Merges> {
        let (components, part): (Vec<&[u32]>, _) = (components.0.iter().collect(), job.part());
        let depth = if let Self::Points(points) = self { points.depth() } else { 0 };
        let steps = |rows: &&[u32]| pair_count(rows.len()).saturating_mul(8 + depth / 8) + 2000;
        job.begin("components", components.iter().map(|rows| rows.len()).sum());
        let done = parallel::map_jobs(&components, steps, |_, rows| {
            let merges = self.cluster(rows, &restricted(ranks, rows), settings, &part);
            job.advance(rows.len())?;
            merges.map_err(|error| match error {
                crate::Error::Memory(_) => {
                    error.within(&format!("{} rows are connected within max_height", rows.len()))
                }
                _ => error,
            })
        })?;
        let mut merges = Merges::new(ranks.rank.len());
        for (rows, piece) in components.iter().zip(done) {
            pieces::append(&mut merges, piece.parents(), piece.values(), rows);
            job.check()?;
        }
        Ok(merges)
    }

    fn cluster(
        self,
        rows: &[u32],
        ranks: &Ranks,
        settings: &Settings,
        job: &Job,
    ) -> Result<Merges> {
        if settings.method == Method::Complete && rows.len() > SMALL_COMPONENT {
            let order = order_of(ranks);
            let distinct: Vec<u32> = order.copies().map(|at| rows[at[0] as usize]).collect();
            if self.suits_list(&distinct, rows.len(), settings, job)? {
                let pairs = self.near_pairs(&distinct, reach(settings), job)?;
                let copies = order.copies().map(|copies| copies.len() as u32).collect();
                let mut clusters =
                    Complete::new(Adjacency::new(distinct.len(), pairs, job)?, copies);
                let mut ranks = || Ok(Ranks::by_position(distinct.len()));
                let merges = agglomerate::run(&mut clusters, settings, &mut ranks, job)?;
                return order.merges_with_copies(merges, 1.0, settings.ties, job);
            }
        }
        let condensed = self.condensed(rows, job)?;
        matrix::merges(&condensed.matrix()?, settings, Ranking::Known(ranks), job)
    }

    /// Whether the near pairs of the `distinct` rows are fewer than is worth a matrix of `n_rows`.
    fn suits_list(
        self,
        distinct: &[u32],
        n_rows: usize,
        settings: &Settings,
        job: &Job,
    ) -> Result<bool> {
        if settings.method != Method::Complete {
            return Ok(false);
        }
        let share = match self {
            Self::Points(points) => near::share(points, distinct, reach(settings), job)?,
            Self::Matrix(_) => {
                let sample = near::sample(distinct, SAMPLE, 0);
                let pairs = self.near_pairs(&sample, reach(settings), job)?;
                pairs.iter().flatten().count() as f64 / pair_count(sample.len()).max(1) as f64
            }
        };
        Ok(share * pair_count(distinct.len()) as f64 * PAIRS_PER_EDGE < pair_count(n_rows) as f64)
    }

    /// Their ends are places in `rows`.
    fn near_pairs(self, rows: &[u32], reach: f64, job: &Job) -> Result<Vec<Vec<Edge>>> {
        // Before a list doubles, there must be room for that and for its part of the graph.
        let make_room = |edges: &mut Vec<Edge>| {
            let bytes = 4 * size_of_val(&edges[..]);
            memory::require(bytes, "the list of pairs within max_height")
        };
        match self {
            Self::Points(points) => {
                let places: Vec<u32> = (0..rows.len() as u32).collect();
                let scope = Scope { points: &places, others: None };
                near::pairs(points, rows, scope, reach, &make_room, job)
            }
            Self::Matrix(matrix) => {
                let mut sorted: Vec<(u32, u32)> = rows.iter().copied().zip(0..).collect();
                sorted.sort_unstable();
                parallel::fold(sorted.iter().enumerate(), Vec::new, |edges, (at, &(i, a))| {
                    if edges.capacity() - edges.len() < rows.len() {
                        make_room(edges)?;
                        edges.reserve(rows.len());
                    }
                    for &(j, b) in &sorted[at + 1..] {
                        let length = matrix.get(i as usize, j as usize);
                        if length <= reach {
                            edges.push(Edge::new(a, b, length));
                        }
                    }
                    job.check()
                })
            }
        }
    }

    fn condensed(self, rows: &[u32], job: &Job) -> Result<Condensed> {
        match self {
            Self::Points(points) => Condensed::new(points, rows, job),
            Self::Matrix(matrix) => Ok(match matrix.entries() {
                Entries::Counts { divisor, .. } => {
                    let counts = gather(matrix, rows, |count| count as u16, job)?;
                    Condensed::Counts { counts, divisor }
                }
                _ => Condensed::Floats(gather(matrix, rows, |distance| distance, job)?),
            }),
        }
    }
}

fn gather<T: bytemuck::Pod + Send>(
    matrix: &Matrix,
    rows: &[u32],
    narrow: impl Fn(f64) -> T + Sync,
    job: &Job,
) -> Result<Buffer<T>> {
    let n = rows.len();
    let mut entries =
        Buffer::zeroed(pair_count(n), format_args!("the distance matrix of {n} rows"))?;
    parallel::for_each(condensed_rows(&mut entries, n), |(at, out)| {
        for (entry, &other) in out.iter_mut().zip(&rows[at + 1..]) {
            *entry = narrow(matrix.widened(rows[at] as usize, other as usize));
        }
        job.check()
    })?;
    Ok(entries)
}
