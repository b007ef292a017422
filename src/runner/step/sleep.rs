//! This module implements the `sleep` step.

use std::time::Duration;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::StepRecord,
};
use crate::{runner::servers::RunningServer, syntax::vars::Scope};

/// A step that does nothing for a while.
pub struct Sleep(pub Duration);

impl StepExecutor<'_> for Sleep {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, _: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            tokio::time::sleep(self.0).await;
            Ok(StepRecord::empty())
        })
    }
}
