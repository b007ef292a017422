//! This module reads configuration files into a validated model. Every value keeps its source span.
//! Reading continues after an error, so that all errors are reported together.

mod action;
mod agent;
mod allowance;
mod answers;
mod case;
mod case_options;
mod case_server;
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
mod request_options;
mod server;
mod shared_keys;
mod step;
mod step_order;
mod suite;
mod value_schemas;

pub use action::{Action, RawMessage, RunCommand, Watch};
pub use agent::{AgentStep, SkipCondition};
pub use answers::{Answer, StepAnswers};
pub use case::Case;
pub use case_options::{CaseOptions, MissingTool};
pub use dotenv::{find_dotenv, read_dotenv};
pub use load::{AD_HOC, LoadInputs, load};
pub use manifest::{FILE as SETTINGS_FILE, Manifest, is_settings_file};
pub use name_pattern::NamePattern;
pub use profile::Profile;
pub use project::Project;
pub use request_options::{Follow, RequestOptions};
pub use server::{CrateSelection, Launch, Server};
pub use shared_keys::EnvTable;
pub use step::Step;
pub use suite::{Hook, Suite};
