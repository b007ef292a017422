//! These tests cover a test run, from loading the files to writing the reports.

mod building;
mod cargo_config;
mod debug_log;
#[cfg(target_os = "linux")]
mod huge_pages;
mod loading;
mod missing_tools;
mod profiles;
mod reports;
mod scheduling;
mod selecting;
mod watching;
