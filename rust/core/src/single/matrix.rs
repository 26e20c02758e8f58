//! The spanning forest of a matrix.
