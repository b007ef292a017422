//! The real binary, run on temporary projects against real server processes. One module a feature.

mod agents;
mod call;
mod check;
mod ci_scripts;
mod compatibility;
mod faults;
mod fuzz;
mod init;
mod language;
mod migration;
mod running;
mod support;
mod surface;
mod verdicts;
