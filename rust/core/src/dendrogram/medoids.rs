//! Each cluster's medoid: the member whose distances to the others have the least sum.
//!
//! Sums within the tree's tolerance tie, and the first of those members in the leaf order wins. One
//! pass over each cluster's pairs, in any order, finds the contenders. If rounding could decide
//! between them, their distances are summed again in ascending order, which no shuffle changes.

use super::{Cut, Dendrogram};
use crate::Result;
use crate::merges::Node;
use crate::runtime::{Job, parallel};
use crate::space::Distances;

const CLUSTERS_PER_TASK: usize = 64;
/// Contenders whose whole rows are held at once.
const CONTENDERS_PER_TASK: usize = 16;

impl Dendrogram {
    /// One leaf per cluster, by cluster number.
    pub fn medoids(&self, cut: Cut, distances: Distances, job: &Job) -> Result<Vec<Node>> {
        self.check_point_count(distances.n_points())?;
        let spans = self.cluster_spans(cut)?;
        let mut medoids = vec![0; spans.len()];
        let tasks = medoids.chunks_mut(CLUSTERS_PER_TASK).zip(spans.chunks(CLUSTERS_PER_TASK));
        parallel::for_each(tasks, |(medoids, spans)| {
            for (medoid, span) in medoids.iter_mut().zip(spans) {
                *medoid = self.medoid(&self.leaf_order()[span.clone()], distances, job)?;
            }
            Ok(())
        })?;
        Ok(medoids)
    }

    fn medoid(&self, cluster: &[Node], distances: Distances, job: &Job) -> Result<Node> {
        if cluster.len() <= 2 {
            return Ok(cluster[0]);
        }
        let mut members = cluster.to_vec();
        members.sort_unstable();
        let sums = distances.rough_sums(&members, job)?;
        let tolerance = self.origin.tolerance;
        let rounding = 1.0 + 4.0 * members.len() as f64 * f64::EPSILON;
        let bar = tolerance.limit(least(&sums));
        let mut contenders: Vec<(Node, f64)> =
            members.iter().copied().zip(sums).filter(|&(_, sum)| sum <= bar * rounding).collect();
        contenders.sort_unstable_by_key(|&(member, _)| self.starts[member as usize]);
        let (first, its_sum) = contenders[0];
        if contenders.len() == 1 || (bar.is_finite() && its_sum * rounding <= bar) {
            return Ok(first);
        }

        let contenders: Vec<Node> = contenders.iter().map(|&(member, _)| member).collect();
        let scale = if (bar * rounding).is_finite() { 1.0 } else { 0.5f64.powi(32) };
        let sum_up = |rows| distances.sorted_sums(rows, &members, scale, job);
        let sums = parallel::map(contenders.chunks(CONTENDERS_PER_TASK), sum_up)?.concat();
        let bar = tolerance.limit(least(&sums));
        Ok(contenders[sums.iter().position(|&sum| sum <= bar).unwrap_or(0)])
    }
}

fn least(sums: &[f64]) -> f64 {
    sums.iter().fold(f64::INFINITY, |least, &sum| least.min(sum))
}

impl Distances<'_> {
    /// Each member's sum, to within rounding. Pairs in different blocks of columns are measured once.
    fn rough_sums(self, members: &[Node], job: &Job) -> Result<Vec<f64>> {
        let (size, width) = (members.len(), self.gauge_width());
        let parts = parallel::fold(
            (0..size).step_by(width).rev(),
            || vec![0.0; size],
            |sums, left| {
                let right = size.min(left + width);
                self.gauge(&members[left..right])?.measure(&members[..right], job, |row, line| {
                    sums[left..].iter_mut().zip(line).for_each(|(sum, distance)| *sum += distance);
                    if row < left {
                        let (eights, rest) = line.as_chunks::<8>();
                        let add = |sum: [f64; 8], next: &[f64; 8]| {
                            std::array::from_fn(|k| sum[k] + next[k])
                        };
                        sums[row] +=
                            eights.iter().fold([0.0; 8], add).iter().chain(rest).sum::<f64>();
                    }
                })
            },
        )?;
        Ok((0..size).map(|i| parts.iter().map(|sums| sums[i]).sum()).collect())
    }

    fn sorted_sums(
        self,
        rows: &[Node],
        members: &[Node],
        scale: f64,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let mut lines = vec![Vec::new(); rows.len()];
        for columns in members.chunks(self.gauge_width()) {
            self.gauge(columns)?
                .measure(rows, job, |row, part| lines[row].extend_from_slice(part))?;
        }
        let sum = |mut line: Vec<f64>| {
            line.sort_unstable_by_key(|distance| distance.to_bits());
            job.check().map(|()| line.iter().map(|distance| distance * scale).sum())
        };
        lines.into_iter().map(sum).collect()
    }
}
