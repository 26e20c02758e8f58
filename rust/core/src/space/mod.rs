//! Where distances come from.

pub mod graph;
pub mod kd;
pub mod matrix;
pub mod points;
pub mod sparse;
