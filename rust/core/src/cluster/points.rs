//! Clustering observations.
