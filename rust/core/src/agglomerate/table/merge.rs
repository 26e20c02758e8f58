//! Making the rows of merged clusters.

use super::Table;
use super::columns::capacity;
use super::load::Upcoming;
use super::rows::Slot;
use crate::agglomerate::Groups;
use crate::agglomerate::sum::{RowSum, fold_at, reconcile};
use crate::merges::Node;
use crate::runtime::Job;
use crate::{Result, vectorized};

/// The side of a tile that is compared with its mirror image.
const TILE: usize = 16;

impl Table<'_> {
    /// One pair, the common case: the parent takes over a child's row.
    pub(super) fn merge_pair(
        &mut self,
        pair: [Node; 2],
        upcoming: &mut Upcoming,
        job: &Job,
    ) -> Result<()> {
        if !self.columns.has_room_for(1) {
            self.columns.renew(0);
        }
        self.prepare(&pair, upcoming, job)?;
        let (linkage, width) = (self.linkage, self.columns.width());
        let [kept, other] = pair.map(|child| self.rows.slot(child).start);
        let ranges = [kept..kept + width + 1, other..other + width];
        let [row, other] = self.rows.cells.get_disjoint_mut(ranges).expect("slots are disjoint");
        vectorized!(linkage.fold_rows(row, other));
        row[width] =
            fold_at(linkage, row, &pair.map(|c| self.columns.current().position(c) as u32));
        let own_total = row[width];
        let body = linkage.body(self.mass_of(&pair), own_total);
        self.rows.bequeath(pair[0], self.columns.masses.len() as Node, width + 1);
        self.rows.release(pair[1]);
        pair.iter().for_each(|&child| self.columns.remove(child));
        self.columns.add(body);
        Ok(())
    }

    fn mass_of(&self, group: &[Node]) -> f64 {
        group.iter().map(|&member| self.columns.body(member).mass).sum()
    }

    /// Any groups at once. Their members stay in the table until every new row is made.
    pub(super) fn merge_groups(
        &mut self,
        groups: &Groups,
        upcoming: &mut Upcoming,
        job: &Job,
    ) -> Result<()> {
        let members: Vec<Node> = groups.iter().flatten().copied().collect();
        let n_groups = groups.iter().len();
        let mut positions = Groups::default();
        for group in groups.iter() {
            positions
                .push(group.iter().map(|&member| self.columns.current().position(member) as u32));
        }
        // Without room for them, the new rows are written for the next generation.
        let survivors = (!self.columns.has_room_for(n_groups)).then(|| {
            let mut masses = self.columns.current_masses.clone();
            positions.iter().flatten().for_each(|&position| masses[position as usize] = f64::NAN);
            (0..masses.len()).filter(|&position| !masses[position].is_nan()).collect::<Vec<_>>()
        });
        let (old, age, room, spare) = match &survivors {
            Some(kept) => {
                (kept.len(), self.columns.age() + 1, capacity(kept.len() + n_groups), self.batch)
            }
            None => (self.columns.width(), self.columns.age(), self.columns.current().capacity, 0),
        };

        let mut sum = std::mem::take(&mut self.sum);
        let (mut starts, mut bodies, mut done) = (Vec::new(), Vec::new(), 0);
        for (index, group) in groups.iter().enumerate() {
            self.fold_rows(&members[done..], group.len(), &mut sum, upcoming, job)?;
            done += group.len();
            let start = self.rows.take(room, spare)?;
            let (with_old, with_new) = self.rows.cells[start..][..old + n_groups].split_at_mut(old);
            match &survivors {
                Some(kept) => {
                    with_old.iter_mut().zip(kept).for_each(|(to, &at)| *to = sum.totals[at])
                }
                None => with_old.copy_from_slice(&sum.totals),
            }
            for (total, positions) in with_new.iter_mut().zip(positions.iter()) {
                *total = fold_at(self.linkage, &sum.totals, positions);
            }
            let own_total = with_new[index];
            bodies.push(self.linkage.body(self.mass_of(group), own_total));
            starts.push(start);
            job.check()?;
        }
        self.sum = sum;
        if !self.linkage.takes_largest() {
            self.reconcile(&starts, old, job)?;
        }
        for member in members {
            self.rows.release(member);
            self.columns.remove(member);
        }
        if survivors.is_some() {
            self.columns.renew(n_groups);
        }
        for (start, body) in starts.into_iter().zip(bodies) {
            self.rows
                .set(self.columns.masses.len() as Node, Slot { start, len: old + n_groups, age });
            self.columns.add(body);
        }
        Ok(())
    }

    /// Leaves in `sum.totals` the fold of the rows of the first `k` of `members`.
    fn fold_rows(
        &mut self,
        members: &[Node],
        k: usize,
        sum: &mut RowSum,
        upcoming: &mut Upcoming,
        job: &Job,
    ) -> Result<()> {
        sum.fold(self.linkage, self.columns.width(), k, |visit| {
            (0..k).step_by(self.batch).try_for_each(|first| {
                let (chunk, later) = members[first..].split_at(self.batch.min(k - first));
                let mut next = |count: usize, out: &mut Vec<Node>| {
                    out.extend(later.iter().take(count));
                    upcoming(count.saturating_sub(later.len()), out);
                };
                self.prepare(chunk, &mut next, job)?;
                chunk.iter().for_each(|&member| visit(self.rows.row(member)));
                job.check()
            })
        })?;
        // Others may yet read the rows of merged members, but a leaf's can be read again.
        for &member in &members[..k] {
            if self.is_leaf(member) {
                self.rows.release(member);
            }
        }
        Ok(())
    }

    /// Goes over the new rows' totals with each other, which start at position `old`.
    fn reconcile(&mut self, starts: &[usize], old: usize, job: &Job) -> Result<()> {
        let cells = &mut *self.rows.cells;
        for top in (0..starts.len()).step_by(TILE) {
            for a in 0..starts.len().min(top + TILE) {
                for b in top.max(a + 1)..starts.len().min(top + TILE) {
                    reconcile(cells, starts[a] + old + b, starts[b] + old + a);
                }
            }
            job.check()?;
        }
        Ok(())
    }
}
