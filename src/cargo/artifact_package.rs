//! This module finds the package that a file in the target directory was built from.

use std::{env::consts::EXE_SUFFIX, path::Path};

use cargo_metadata::TargetKind;

use super::metadata::CargoWorkspace;
use crate::config::CrateSelection;

impl CargoWorkspace {
    /// Returns the crate that builds a path such as `target/debug/NAME` or
    /// `target/release/examples/NAME`, or `None` unless exactly one package has such a target.
    pub fn source_of(&self, executable: &Path) -> Option<CrateSelection> {
        let dir = dunce::canonicalize(executable.parent()?).ok()?;
        if !dir.starts_with(dunce::canonicalize(&self.target_dir).ok()?) {
            return None;
        }
        let file_name = executable.file_name()?.to_str()?;
        let name = file_name.strip_suffix(EXE_SUFFIX).unwrap_or(file_name);
        let is_example = dir.ends_with("examples");
        let kind = if is_example {
            TargetKind::Example
        } else {
            TargetKind::Bin
        };
        let mut selections = self.packages.iter().filter_map(|package| {
            let targets = package
                .targets
                .iter()
                .filter(|target| target.kind.contains(&kind));
            let target = targets.clone().find(|target| target.name == name)?;
            Some(CrateSelection {
                package: package.name.to_string(),
                bin: (!is_example && targets.count() > 1).then(|| name.to_owned()),
                example: is_example.then(|| name.to_owned()),
                features: target.required_features.clone(),
                default_features: true,
            })
        });
        selections.next().filter(|_| selections.next().is_none())
    }
}
