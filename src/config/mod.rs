//! Files to a checked model. Every value keeps the place where it was written, and reading goes on
//! past a mistake, so that all of them are reported in one go.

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
mod shape;
mod shared_keys;
mod step;
mod suite;

pub use action::{Action, RunCommand};
pub use agent::{AgentFailure, AgentStep};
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
