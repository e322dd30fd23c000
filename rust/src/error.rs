use std::fmt;

use serde::{Deserialize, Serialize};

/// A result with whereon's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorCode {
    /// A check failed.
    Mismatch,
    /// Bad usage or settings.
    Config,
    /// The runtime or the accelerator cannot be used.
    Unavailable,
    /// The model cannot be read, or loads on no provider.
    Model,
    /// An input is missing or does not fit.
    Input,
    /// The run failed.
    Inference,
    /// A result could not be written or read.
    Output,
}

/// What failed, why, and how to fix it.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Error {
    /// Its kind.
    pub code: ErrorCode,
    /// The first line alone. `Display` has the causes and hints under it.
    pub message: String,
    /// Why it failed.
    pub causes: Vec<String>,
    /// The ways out.
    pub hints: Vec<String>,
    /// Whether a time limit or a cancellation ended the run.
    #[serde(default)]
    pub is_cancelled: bool,
    #[serde(skip)]
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            causes: vec![],
            hints: vec![],
            is_cancelled: false,
            source: None,
        }
    }

    pub(crate) fn because(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        let chain =
            std::iter::successors(Some(&source as &dyn std::error::Error), |each| each.source());
        Self {
            causes: chain.map(ToString::to_string).collect(),
            source: Some(Box::new(source)),
            ..self
        }
    }

    #[cfg(feature = "ort")]
    pub(crate) fn hint(mut self, hint: &str) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub(crate) fn from_json(json: &[u8], is_cancelled: bool) -> Self {
        #[derive(Deserialize)]
        struct Answer {
            error: Error,
        }
        match serde_json::from_slice::<Answer>(json) {
            Ok(answer) => Self { is_cancelled, ..answer.error },
            Err(_) => Self::new(ErrorCode::Inference, String::from_utf8_lossy(json)),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A model's own names may be in it, and must not drive a terminal.
        let plain = |text: &str| text.replace(char::is_control, "\u{fffd}");
        out.write_str(&plain(&self.message))?;
        self.causes.iter().try_for_each(|cause| write!(out, "\n  cause: {}", plain(cause)))?;
        self.hints.iter().try_for_each(|hint| write!(out, "\n  hint: {}", plain(hint)))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
