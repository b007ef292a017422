//! An OAuth error names the step of the flow that failed.

use std::fmt;

/// A step on the way to a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowStep {
    Discovery,
    Registration,
    Authorization,
    Token,
    Refresh,
    StepUp,
    Login,
}

impl fmt::Display for FlowStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discovery => "OAuth discovery",
            Self::Registration => "OAuth client registration",
            Self::Authorization => "OAuth authorization",
            Self::Token => "OAuth token request",
            Self::Refresh => "OAuth token refresh",
            Self::StepUp => "OAuth step-up",
            Self::Login => "OAuth login",
        })
    }
}

/// The reason why there is no token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{step} failed: {reason}")]
pub struct AuthError {
    pub step: FlowStep,
    pub reason: String,
    /// Whether another attempt may succeed, because the other side was unreachable or overloaded.
    pub is_transient: bool,
}

impl AuthError {
    pub(super) fn new(step: FlowStep, reason: impl Into<String>) -> Self {
        Self {
            step,
            reason: reason.into(),
            is_transient: false,
        }
    }

    /// Appends advice to the reason.
    pub(super) fn advise(mut self, advice: &str) -> Self {
        self.reason = format!("{}; {advice}", self.reason);
        self
    }
}
