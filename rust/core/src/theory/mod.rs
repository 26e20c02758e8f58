//! The loops behind `ultralink.theory`: the results of Carlsson and Mémoli (2010) as tools.
//!
//! Whatever is chosen at random or greedily is chosen along the canonical order of the points, so
//! no result depends on row order or on the number of threads.

pub mod hausdorff;
pub mod landmarks;
pub mod limit;
pub mod network;
mod random;
pub mod spread;
mod subsets;
pub mod support;
pub mod triples;

pub use subsets::tree_of;
