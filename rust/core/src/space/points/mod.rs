//! Observations and metrics.

mod lanes;
pub mod terms;
