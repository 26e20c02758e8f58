//! The guarantees of single linkage, as tools.
