//! The built-in metrics and their options.

use crate::settings::choose;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Metric {
    Real(RealMetric),
    /// `is_packed` means that each value is a byte of eight columns.
    Discrete {
        metric: DiscreteMetric,
        is_packed: bool,
    },
}

/// Metrics that do arithmetic on the values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RealMetric {
    Euclidean,
    SqEuclidean,
    Cityblock,
    Chebyshev,
    /// For a finite `p > 0` other than 1 and 2.
    Minkowski(f64),
    Cosine,
    Correlation,
    BrayCurtis,
    Canberra,
}

/// Metrics that count the columns in which two rows differ.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DiscreteMetric {
    Hamming,
    Jaccard,
    Dice,
    Alleles { min_called: f64, missing: Missing },
}

/// How a locus counts when a row has no call for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// It is left out.
    Ignore,
    /// It is left out, and the count is scaled up to all loci.
    Rescale,
    /// It differs from any call, but not from another missing one.
    Differ,
}

impl Missing {
    const NAMES: [(&str, Self); 3] =
        [("ignore", Self::Ignore), ("rescale", Self::Rescale), ("differ", Self::Differ)];
}

impl Metric {
    pub const EUCLIDEAN: Self = Self::Real(RealMetric::Euclidean);
    pub const HAMMING: Self = Self::unpacked(DiscreteMetric::Hamming);

    /// Each metric with its default options.
    pub const NAMES: [(&str, Self); 13] = [
        ("euclidean", Self::EUCLIDEAN),
        ("sqeuclidean", Self::Real(RealMetric::SqEuclidean)),
        ("cityblock", Self::Real(RealMetric::Cityblock)),
        ("chebyshev", Self::Real(RealMetric::Chebyshev)),
        ("minkowski", Self::EUCLIDEAN),
        ("cosine", Self::Real(RealMetric::Cosine)),
        ("correlation", Self::Real(RealMetric::Correlation)),
        ("braycurtis", Self::Real(RealMetric::BrayCurtis)),
        ("canberra", Self::Real(RealMetric::Canberra)),
        ("hamming", Self::HAMMING),
        ("jaccard", Self::unpacked(DiscreteMetric::Jaccard)),
        ("dice", Self::unpacked(DiscreteMetric::Dice)),
        (
            "alleles",
            Self::unpacked(DiscreteMetric::Alleles { min_called: 0.9, missing: Missing::Ignore }),
        ),
    ];

    const fn unpacked(metric: DiscreteMetric) -> Self {
        Self::Discrete { metric, is_packed: false }
    }

    /// A metric by name. Options that it does not have are not looked at.
    pub fn parse(name: &str, options: Options) -> Result<Self> {
        Ok(match choose("metric", name, &Self::NAMES)? {
            _ if name == "minkowski" => Self::Real(minkowski(options.p.unwrap_or(2.0))?),
            Self::Discrete { metric: DiscreteMetric::Alleles { min_called, missing }, .. } => {
                let min_called = options.min_called.unwrap_or(min_called);
                if !(0.0..=1.0).contains(&min_called) {
                    return Err(Error::invalid(format!(
                        "min_called is a share of the loci, from 0 to 1, not {min_called}"
                    )));
                }
                let named = |name| choose("value of missing", name, &Missing::NAMES);
                let missing = options.missing.map_or(Ok(missing), named)?;
                Self::unpacked(DiscreteMetric::Alleles { min_called, missing })
            }
            Self::Discrete { metric, .. } => Self::Discrete { metric, is_packed: options.packed },
            real => real,
        })
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    pub p: Option<f64>,
    pub packed: bool,
    pub min_called: Option<f64>,
    pub missing: Option<&'a str>,
}

fn minkowski(p: f64) -> Result<RealMetric> {
    match p {
        1.0 => Ok(RealMetric::Cityblock),
        2.0 => Ok(RealMetric::Euclidean),
        f64::INFINITY => Ok(RealMetric::Chebyshev),
        f64::MIN_POSITIVE.. => Ok(RealMetric::Minkowski(p)),
        _ => Err(Error::invalid(format!("p must be greater than 0, not {p}"))),
    }
}
