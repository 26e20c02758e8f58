//! Clusters kept as centroids.
