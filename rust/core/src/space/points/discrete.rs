//! Observations under a metric that counts differing columns.
//!
//! Counts are exact and each ratio is one division, so 3 differences in 10 is the float 0.3.

use super::counts::{DifferingBits, DifferingCodes};
use super::planes::{Planes, Wanted};
use super::strips::{Strips, Tile};
use super::terms::Lanes;
use super::{DiscreteMetric, Missing, Table, Values};
use crate::runtime::{Job, parallel};
use crate::{Error, Result, vectorized};

pub struct Discrete {
    metric: DiscreteMetric,
    planes: Planes,
    n_columns: usize,
    /// How many columns are other than 0 in each row, if the metric asks.
    present: Vec<f64>,
}

/// The columns of a tile.
pub struct DiscreteStrips {
    pub strips: Strips<u64>,
    present: Vec<f64>,
    /// How many loci are called in just one row of each pair, if counts are rescaled.
    unshared: Option<Tile>,
}

impl Discrete {
    pub fn new(table: &Table, metric: DiscreteMetric, is_packed: bool, job: &Job) -> Result<Self> {
        let planes = match table.values() {
            Values::U8(bytes) if is_packed => Planes::of_bits(bytes, table.n_rows(), job)?,
            _ if is_packed => return Err(Error::invalid("packed bits must be unsigned bytes")),
            _ => Planes::of_values(table, wanted(table, metric, job)?, job)?,
        };
        let count =
            |row| planes.presence(row).iter().map(|w| w.count_ones() as usize).sum::<usize>();
        let present = vectorized!((0..table.n_rows()).map(|row| count(row) as f64).collect());
        let n_columns = table.n_columns() * if is_packed { 8 } else { 1 };
        let discrete = Self { metric, planes, n_columns, present };
        if let DiscreteMetric::Alleles { min_called, .. } = metric {
            discrete.check_called(min_called)?;
            discrete.check_overlap(job)?;
        }
        Ok(discrete)
    }

    /// A poorly called row is close to everything, and would join unrelated clusters.
    fn check_called(&self, min_called: f64) -> Result<()> {
        let loci = self.n_columns as f64;
        let is_poor = |&row: &usize| self.present[row] / loci < min_called;
        let poor: Vec<usize> = (0..self.present.len()).filter(is_poor).collect();
        let Some(&row) = poor.first() else { return Ok(()) };
        let called = self.present[row];
        let others = match poor.len() - 1 {
            0 => ": leave it out".to_owned(),
            more => format!(", and so is the share in {more} more: leave those rows out"),
        };
        let message = format!(
            "row {row} is called at {called} of {loci} loci, which is under \
             min_called={min_called}{others}, or lower min_called"
        );
        Err(Error::at_rows(message, [row]))
    }

    /// Two rows can share no locus only if their calls together fit in one row.
    fn check_overlap(&self, job: &Job) -> Result<()> {
        let loci = self.n_columns as f64;
        let fewest = self.present.iter().copied().fold(loci, f64::min);
        let is_sparse = |&row: &usize| self.present[row] + fewest <= loci;
        let sparse: Vec<usize> = (0..self.present.len()).filter(is_sparse).collect();
        parallel::for_each(sparse.iter().enumerate(), |(k, &a)| {
            let calls = self.planes.presence(a);
            let is_disjoint =
                |&&b: &&usize| calls.iter().zip(self.planes.presence(b)).all(|(a, b)| a & b == 0);
            let Some(&b) = sparse[k + 1..].iter().find(is_disjoint) else { return job.check() };
            let cause = "have no called locus in common: leave one out, or raise min_called";
            Err(Error::at_rows(format!("rows {a} and {b} {cause}"), [a, b]))
        })
    }

    /// Words per row.
    pub fn depth(&self) -> usize {
        self.planes.depth
    }

    /// What every distance is multiplied by to give a count that fits in 16 bits, if anything.
    pub fn count_divisor(&self) -> Option<f64> {
        match self.metric {
            _ if self.n_columns > u16::MAX.into() => None,
            DiscreteMetric::Hamming => Some(self.n_columns as f64),
            DiscreteMetric::Alleles { missing: Missing::Ignore | Missing::Differ, .. } => Some(1.0),
            _ => None,
        }
    }

    pub fn strips(&self, columns: &[u32]) -> Result<DiscreteStrips> {
        let strips =
            Strips::new(columns, self.depth(), &mut |rows, out| self.planes.load(rows, out))?;
        let present = columns.iter().map(|&row| self.present[row as usize]).collect();
        let is_rescaled =
            matches!(self.metric, DiscreteMetric::Alleles { missing: Missing::Rescale, .. });
        Ok(DiscreteStrips { unshared: is_rescaled.then(|| strips.tile()), strips, present })
    }

    /// Fills a tile, from the lane `first` on.
    pub fn fill(&self, columns: &mut DiscreteStrips, rows: &[u32], first: usize, tile: &mut Tile) {
        let DiscreteStrips { strips, present, unshared } = columns;
        self.planes.load(rows, strips.rows_mut(rows.len()));
        let (presence_words, group_planes) =
            (self.planes.presence_words, &*self.planes.group_planes);
        match self.metric {
            _ if group_planes.is_empty() => strips.run(DifferingBits(presence_words), first, tile),
            DiscreteMetric::Alleles { missing: Missing::Ignore | Missing::Rescale, .. } => {
                strips.run(DifferingCodes::<true> { presence_words, group_planes }, first, tile);
            }
            _ => strips.run(DifferingCodes::<false> { presence_words, group_planes }, first, tile),
        }
        if let Some(unshared) = unshared {
            strips.run(DifferingBits(presence_words), first, unshared);
        }
        let all = self.n_columns as f64;
        let (metric, others) = (self.metric, &present[first..]);
        for (r, &row) in rows.iter().enumerate() {
            let own = self.present[row as usize];
            let counts = &mut tile.row_mut::<f64>(r)[first..][..others.len()];
            let unshared =
                unshared.as_ref().map(|tile| &tile.row::<f64>(r)[first..][..others.len()]);
            vectorized!(match (metric, unshared) {
                (DiscreteMetric::Hamming, _) => divide(counts, 1.0, |_| all),
                (DiscreteMetric::Dice, _) => divide(counts, 1.0, |(k, _)| own + others[k]),
                // Twice the union, and below, twice the shared loci.
                (DiscreteMetric::Jaccard, _) =>
                    divide(counts, 2.0, |(k, count)| own + others[k] + count),
                (_, Some(unshared)) =>
                    divide(counts, 2.0 * all, |(k, _)| own + others[k] - unshared[k]),
                (_, None) => {}
            });
        }
    }
}

/// Replaces each count by `count × factor ÷ divisor`, given its place and value; 0 ÷ 0 is 0.
#[inline(always)]
fn divide(counts: &mut [f64], factor: f64, divisor: impl Fn((usize, f64)) -> f64) {
    for (k, count) in counts.iter_mut().enumerate() {
        *count = *count * factor / divisor((k, *count)).larger(1.0);
    }
}

/// Checks the values, and tells what the metric needs of them.
fn wanted(table: &Table, metric: DiscreteMetric, job: &Job) -> Result<Wanted> {
    let identity = matches!(metric, DiscreteMetric::Hamming | DiscreteMetric::Alleles { .. });
    let mut are_whole = true;
    if table.holds_floats() {
        let fits = table.magnitudes(job)?.largest < 2f64.powi(63);
        are_whole = identity && fits && table.is_whole(job)?;
    }
    if !are_whole && matches!(metric, DiscreteMetric::Alleles { .. }) {
        table.refuse(|id| id != id.trunc(), "but allele ids are whole numbers or strings", job)?;
    }
    Ok(Wanted { presence: metric != DiscreteMetric::Hamming, identity, are_whole })
}
