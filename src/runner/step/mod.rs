//! Running the steps of a case or a hook.

pub mod execute;
pub mod request;
pub mod step_runner;
