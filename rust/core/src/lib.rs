//! Hierarchical clustering that does not depend on row order.
//!
//! Data flows one way: a [`space`] gives distances, [`cluster`] picks an engine from [`single`] or
//! [`agglomerate`] that lists the [`merges`], and those become a [`dendrogram`], to be cut,
//! exported or compared ([`gh`]).

pub mod agglomerate;
pub mod cluster;
pub mod dendrogram;
pub mod error;
pub mod gh;
pub mod merges;
pub mod runtime;
pub mod settings;
pub mod single;
pub mod space;
pub mod theory;
pub mod ties;
pub mod union_find;

pub use error::{Error, Result};
