//! The ways a call can fail.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// Bad input. `rows` are the input rows that the message names, for callers that have labels.
    #[error("{message}")]
    Invalid { message: String, rows: Vec<usize> },
    #[error("{0}")]
    Memory(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::at_rows(message, [])
    }

    pub fn at_rows(message: impl Into<String>, rows: impl Into<Vec<usize>>) -> Self {
        Self::Invalid { message: message.into(), rows: rows.into() }
    }

    /// The same error, with the part of the input that it concerns named in front.
    pub fn within(self, part: &str) -> Self {
        match self {
            Self::Invalid { message, rows } => Self::at_rows(format!("{part}: {message}"), rows),
            Self::Memory(message) => Self::Memory(format!("{part}: {message}")),
            Self::Interrupted => self,
        }
    }
}
