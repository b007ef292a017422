//! This module abandons work when a run is stopped or interrupted.

use tokio_util::sync::CancellationToken;

use super::error::CaseError;

/// Runs `work`, or drops it and returns [`CaseError::stopped`] once `token` is cancelled.
pub fn unless_cancelled<T>(
    token: &CancellationToken,
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, CaseError>> {
    // Boxed immediately, since every `async` block that it passed through would store a copy.
    let work = Box::pin(work);
    async move {
        tokio::select! {
            biased;
            () = token.cancelled() => Err(CaseError::stopped()),
            outcome = work => Ok(outcome),
        }
    }
}
