//! The spanning forest of observations, by tiles.
