//! From `cargo metadata` and `cargo build` to executables that can be started.

mod artifact;
mod builder;
mod cargo;
mod config;
mod detect;
mod executable;
mod options;
mod recipe;
mod target;
#[cfg(test)]
mod tests;
mod workspace;

pub use builder::Builder;
pub use config::ConfigArg;
pub use detect::Detected;
pub use executable::Executable;
pub use options::CargoOptions;
pub use recipe::Recipe;
pub use workspace::Workspace;
