//! The loops behind `ultralink.theory`: the results of Carlsson and Mémoli (2010) as tools.
//!
//! Whatever is chosen at random or greedily is chosen along the canonical order of the points, so
//! no result depends on row order or on the number of threads.

pub mod hausdorff;
pub mod landmarks;
pub mod limit;
pub mod network;
mod random;
mod space;
pub mod spread;
pub mod support;
pub mod triples;

pub use space::Space;
