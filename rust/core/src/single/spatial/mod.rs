//! The spanning forest of observations, by a spatial tree.
