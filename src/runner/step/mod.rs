//! This module runs the steps of a case or a hook.
//!
//! Each kind of step is a variant of [`Action`] and a file here that implements [`StepExecutor`].
//! [`executor_for`] connects the two, and is the only place in the runner that matches on an action.

mod context;
mod evaluator;
mod executor;
mod record;
mod send;
mod step_runner;

// The step kinds.
mod agent;
mod list;
mod prompt;
mod request;
mod resource;
mod run;
mod tool;
mod write;

pub use context::{CellContext, RunContext};
pub use executor::StepExecutor;
pub use step_runner::StepRunner;

use crate::config::{Action, Step};

/// Returns the implementation of the step's action.
pub fn executor_for(step: &Step) -> Box<dyn StepExecutor<'_> + '_> {
    match &step.action {
        Action::Tool { name, args } => Box::new(tool::CallTool {
            name,
            args: args.as_ref(),
        }),
        Action::Resource(uri) => Box::new(resource::ReadResource { uri }),
        Action::Prompt { name, args } => Box::new(prompt::GetPrompt {
            name,
            args: args.as_ref(),
        }),
        Action::List(kind) => Box::new(list::ListItems { kind: *kind }),
        Action::Request { method, params } => Box::new(request::RawRequest {
            method,
            params: params.as_ref(),
        }),
        Action::Write { path, content } => Box::new(write::WriteFile { path, content }),
        Action::Run(command) => Box::new(run::RunProgram { command }),
        Action::Agent(config) => Box::new(agent::RunAgent { config }),
    }
}
