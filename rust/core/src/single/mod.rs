//! Single linkage: a minimum spanning forest, then union-find over its edges.

pub mod forest;
pub mod matrix;
pub mod points;
pub mod spatial;
