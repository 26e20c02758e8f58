//! A k-d tree.
