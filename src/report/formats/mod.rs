//! The report files, and the annotations for GitHub.

pub mod failed;
pub mod github;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod transcripts;
