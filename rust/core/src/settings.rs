//! What a clustering is asked to compute.

use crate::ties::Tolerance;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Single,
    Complete,
    Average,
    Hausdorff,
    Weighted,
    Ward,
    Centroid,
    Median,
}

impl Method {
    pub const NAMES: [(&str, Self); 8] = [
        ("single", Self::Single),
        ("complete", Self::Complete),
        ("average", Self::Average),
        ("hausdorff", Self::Hausdorff),
        ("weighted", Self::Weighted),
        ("ward", Self::Ward),
        ("centroid", Self::Centroid),
        ("median", Self::Median),
    ];

    pub fn parse(name: &str) -> Result<Self> {
        choose("method", name, &Self::NAMES)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// Whether the linkage is defined through squared Euclidean distances.
    #[inline]
    pub fn is_geometric(self) -> bool {
        matches!(self, Self::Ward | Self::Centroid | Self::Median)
    }

    /// Whether a node's children weigh the same, whatever their sizes.
    #[inline]
    pub fn weighs_children_equally(self) -> bool {
        matches!(self, Self::Weighted | Self::Median)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    /// Merge every connected group of tied clusters at once.
    Merge,
    /// Merge one pair at a time, chosen by canonical rank.
    Break,
}

impl Ties {
    pub const NAMES: [(&str, Self); 2] = [("merge", Self::Merge), ("break", Self::Break)];

    pub fn parse(name: &str) -> Result<Self> {
        choose("ties", name, &Self::NAMES)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    pub method: Method,
    pub ties: Ties,
    pub tolerance: Tolerance,
    /// No merge above this height is made, save those that tie with it.
    pub max_height: Option<f64>,
}

impl Settings {
    /// The defaults for `method`.
    pub fn new(method: Method) -> Self {
        Self { method, ties: Ties::Merge, tolerance: Tolerance::DEFAULT, max_height: None }
    }

    /// Refuses a `max_height` that has no meaning. An infinite one is none at all.
    pub fn checked(self) -> Result<Self> {
        match self.max_height {
            Some(height) if height.is_nan() || height < 0.0 => {
                Err(Error::invalid(format!("max_height must be at least 0, not {height}")))
            }
            Some(_) if self.method.is_geometric() => Err(Error::invalid(format!(
                "{} linkage cannot take max_height: its clusters below a height can depend on points further apart",
                self.method.name()
            ))),
            max_height => {
                Ok(Self { max_height: max_height.filter(|height| height.is_finite()), ..self })
            }
        }
    }

    /// The largest linkage value at which clusters may merge.
    pub fn ceiling(&self) -> f64 {
        self.max_height.map_or(f64::MAX, |height| self.tolerance.limit(height).min(f64::MAX))
    }
}

/// Looks `name` up, or lists the choices in the error.
pub fn choose<T: Copy>(kind: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    match choices.iter().find(|(known, _)| *known == name) {
        Some(&(_, choice)) => Ok(choice),
        None => {
            let names: Vec<&str> = choices.iter().map(|(known, _)| *known).collect();
            Err(Error::invalid(format!(
                "unknown {kind} '{name}': choose from {}",
                names.join(", ")
            )))
        }
    }
}
