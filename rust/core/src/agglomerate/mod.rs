//! Every linkage but single: one engine that merges in global order, over any kind of [`Clusters`].

pub mod centroids;
mod clusters;

pub use clusters::{Clusters, Groups, Neighbour};
