//! Where distances come from.

pub mod kd;
pub mod matrix;
pub mod points;
