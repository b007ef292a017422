//! These tests run the real binary on temporary projects against real server processes. Each
//! feature has its own module.

mod agents;
mod auth;
mod call;
mod check;
mod ci_scripts;
mod compatibility;
mod faults;
mod fuzz;
mod init;
mod language;
mod migration;
mod mocks;
mod running;
mod support;
mod surface;
mod timing;
mod verdicts;
