//! This module reads configuration files into a validated model. Every value keeps its source span.
//! Reading continues after an error, so that all errors are reported together.

mod action;
mod agent;
mod case;
mod case_options;
mod discover;
mod dotenv;
pub mod editor_schema;
mod inheritance;
pub mod json_cases;
mod keys;
mod load;
mod manifest;
mod name_pattern;
mod overlay;
mod profile;
mod project;
mod server;
mod shared_keys;
mod step;
mod suite;
mod value_schemas;

pub use action::{Action, RunCommand};
pub use agent::{AgentStep, SkipCondition};
pub use case::Case;
pub use case_options::{CaseOptions, MissingTool};
pub use dotenv::{find_dotenv, read_dotenv};
pub use load::{AD_HOC, LoadInputs, load};
pub use manifest::{FILE as SETTINGS_FILE, Manifest, is_settings_file};
pub use name_pattern::NamePattern;
pub use profile::Profile;
pub use project::Project;
pub use server::{CrateSelection, Launch, Server};
pub use shared_keys::EnvTable;
pub use step::Step;
pub use suite::{Hook, Suite};
