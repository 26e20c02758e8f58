//! Observations and metrics.
