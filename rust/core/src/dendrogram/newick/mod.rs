//! Newick text. Lengths are exact decimal differences, so heights survive a round trip bit for bit.

mod decimal;
mod read;
mod scanner;
mod write;

/// What the path from a node down to a leaf adds up to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lengths {
    /// The node's height.
    Heights,
    /// Half of it, so that the path between two leaves is their cophenetic distance.
    HalfHeights,
}
