//! Picks the engine for a kind of input and a method.

pub mod matrix;
pub mod points;
