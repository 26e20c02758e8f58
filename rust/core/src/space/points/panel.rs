//! Exact distances, a tile at a time: what every all-pairs engine is built from.

use super::discrete::{Discrete, DiscreteStrips};
use super::strips::{Strips, Tile};
use super::{Foreign, Form, Points, Reals, RowMeasure};
use crate::Result;

enum Columns<'a> {
    Reals(&'a Reals<'a>, Strips<f64>),
    Discrete(&'a Discrete, DiscreteStrips),
    Foreign(RowMeasure<'a>),
}

/// Some points, laid out so that any rows can be measured against all of them at once.
///
/// Laying a point out costs about as much as 30 distances to it. For speed take about
/// [`Points::panel_width`] of them, and stream as many rows past them as there are.
pub struct Panel<'a> {
    points: &'a [u32],
    columns: Columns<'a>,
    tile: Tile,
}

impl<'a> Panel<'a> {
    pub fn new(space: &'a Points, points: &'a [u32]) -> Result<Self> {
        let (tile, columns) = match &space.form {
            Form::Reals(reals) => {
                let load = &mut |rows: &[u32], out: &mut [f64]| reals.load(rows, out);
                let strips = Strips::new(points, reals.n_columns(), load)?;
                (strips.tile(), Columns::Reals(reals, strips))
            }
            Form::Discrete(discrete) => {
                let columns = discrete.strips(points)?;
                (columns.strips.tile(), Columns::Discrete(discrete, columns))
            }
            Form::Given(given) => {
                (Tile::new::<f64>(points.len()), Columns::Foreign(given.panel(points)))
            }
            Form::Foreign(foreign) => {
                (Tile::new::<f64>(points.len()), Columns::Foreign(foreign.panel(points)))
            }
        };
        Ok(Self { points, columns, tile })
    }

    /// Measures up to [`TILE_ROWS`](super::TILE_ROWS) rows against the panel's points `first..`.
    pub fn measure(&mut self, rows: &[u32], first: usize) -> Result<()> {
        let (others, tile) = (&self.points[first..], &mut self.tile);
        match &mut self.columns {
            Columns::Reals(reals, strips) => {
                reals.load(rows, strips.rows_mut(rows.len()));
                reals.fill(strips, first, tile);
                for (r, &row) in rows.iter().enumerate().filter(|_| reals.is_extreme()) {
                    reals.mend(row, others, &mut tile.row_mut(r)[first..])?;
                }
            }
            Columns::Discrete(discrete, columns) => discrete.fill(columns, rows, first, tile),
            Columns::Foreign(measure) => {
                for (r, &row) in rows.iter().enumerate() {
                    measure(row, &mut tile.row_mut(r)[..self.points.len()]);
                }
            }
        }
        Ok(())
    }

    /// The distances from the `r`-th row last measured to each of the panel's points. The slice is
    /// padded with meaningless values to a multiple of 16.
    #[inline]
    pub fn distances(&self, r: usize) -> &[f64] {
        self.tile.row(r)
    }

    #[inline]
    pub fn distances_mut(&mut self, r: usize) -> &mut [f64] {
        self.tile.row_mut(r)
    }
}
