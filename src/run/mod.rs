//! A plan to events: the scheduler, and the running of steps.
//!
//! All cells are polled on one task, since they spend their time waiting on servers. That lets them
//! borrow the plan, and share state without locks.

mod agent;
mod attempt;
mod batch;
mod cell;
mod connection;
mod emit;
mod fixture;
mod lacking;
mod launch;
mod locks;
mod offer;
mod overlap;
mod perform;
mod ports;
mod request;
mod runner;
mod setback;
mod settle;
mod site;
mod stage;
mod visit;
mod walk;

pub use connection::Connection;
pub use emit::Emitter;
pub use launch::Launcher;
pub use runner::{RunOptions, Runner};
pub use setback::{Kind, Setback};
pub use settle::AFTER_HOOKS;
pub use visit::{Tour, Visit};
