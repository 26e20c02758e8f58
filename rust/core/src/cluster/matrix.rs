//! Clustering a distance matrix.
