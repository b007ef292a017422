//! This module resolves a server's crate selection against the workspace before anything is built.

use std::collections::BTreeSet;
use std::fmt;

use cargo_metadata::{Package, Target, TargetKind};

use super::metadata::CargoWorkspace;
use crate::{config::CrateSelection, util::text::quoted_list};

/// One executable that the workspace can build. Equal specs share a build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildSpec {
    /// The package's index in `CargoWorkspace::packages`.
    pub(super) package: usize,
    pub(super) kind: TargetKind,
    pub(super) target: String,
    pub(super) features: BTreeSet<String>,
    pub(super) default_features: bool,
}

/// The reason that a crate selection cannot be built.
#[derive(Debug, PartialEq, Eq)]
pub struct BuildSpecError {
    /// The `[[server]]` key that caused the error.
    pub key: &'static str,
    pub message: String,
    /// The valid values for that key.
    pub candidates: Vec<String>,
}

impl BuildSpecError {
    fn new(
        key: &'static str,
        message: String,
        candidates: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let candidates = candidates.into_iter().map(|name| name.to_string());
        Self {
            key,
            message,
            candidates: candidates.collect(),
        }
    }
}

impl CargoWorkspace {
    /// Returns what `cargo run` would build for this selection, or the reason it would fail.
    pub fn spec(&self, selection: &CrateSelection) -> Result<BuildSpec, BuildSpecError> {
        let mut members = self.packages.iter().enumerate();
        let Some((index, package)) = members.find(|(_, known)| *known.name == selection.package)
        else {
            let message = format!("the workspace has no package `{}`", selection.package);
            let names = self.packages.iter().map(|package| &package.name);
            return Err(BuildSpecError::new("package", message, names));
        };
        let (kind, target) = select_target(package, selection)?;
        let features = select_features(package, selection)?;
        check_required_features(package, target, &features, selection.default_features)?;
        Ok(BuildSpec {
            package: index,
            kind,
            target: target.name.clone(),
            features,
            default_features: selection.default_features,
        })
    }

    /// Returns the workspace's binary with this name, with its required features enabled.
    pub fn binary(&self, name: &str) -> Option<BuildSpec> {
        let mut members = self.packages.iter().enumerate();
        members.find_map(|(index, package)| {
            let target = targets(package, TargetKind::Bin).find(|bin| bin.name == name)?;
            Some(BuildSpec {
                package: index,
                kind: TargetKind::Bin,
                target: target.name.clone(),
                features: missing_features(package, target, &BTreeSet::new(), true)
                    .into_iter()
                    .chain(target.required_features.iter().filter(|f| f.contains('/')))
                    .cloned()
                    .collect(),
                default_features: true,
            })
        })
    }
}

impl fmt::Display for BuildSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.target)?;
        if !self.features.is_empty() {
            write!(f, " with {}", quoted_list(&self.features))?;
        }
        Ok(())
    }
}

fn targets(package: &Package, kind: TargetKind) -> impl Iterator<Item = &Target> {
    let all = package.targets.iter();
    all.filter(move |target| target.kind.contains(&kind))
}

fn select_target<'a>(
    package: &'a Package,
    selection: &CrateSelection,
) -> Result<(TargetKind, &'a Target), BuildSpecError> {
    let package_name = &package.name;
    let names = |kind| targets(package, kind).map(|target| &target.name);
    let named = |key, noun, kind: TargetKind, name: &String| match targets(package, kind.clone())
        .find(|target| target.name == *name)
    {
        Some(target) => Ok((kind, target)),
        None => {
            let message = format!("package `{package_name}` has no {noun} `{name}`");
            Err(BuildSpecError::new(key, message, names(kind)))
        }
    };

    if let Some(example) = &selection.example {
        if selection.bin.is_some() {
            let message = "cannot specify both `bin` and `example`".to_owned();
            return Err(BuildSpecError::new("example", message, None::<&str>));
        }
        return named("example", "example", TargetKind::Example, example);
    }
    if let Some(bin) = selection.bin.as_ref().or(package.default_run.as_ref()) {
        return named("bin", "binary", TargetKind::Bin, bin);
    }
    let bins: Vec<&Target> = targets(package, TargetKind::Bin).collect();
    let message = match bins[..] {
        [only] => return Ok((TargetKind::Bin, only)),
        [] if names(TargetKind::Example).next().is_some() => format!(
            "package `{package_name}` has no binary; set `example` to one of {}",
            quoted_list(names(TargetKind::Example))
        ),
        [] => format!("package `{package_name}` has no binary to run"),
        _ => format!(
            "package `{package_name}` has several binaries; set `bin` to one of {}",
            quoted_list(names(TargetKind::Bin))
        ),
    };
    Err(BuildSpecError::new("package", message, None::<&str>))
}

fn select_features(
    package: &Package,
    selection: &CrateSelection,
) -> Result<BTreeSet<String>, BuildSpecError> {
    let own_prefix = format!("{}/", package.name);
    let is_dependency = |name: &str| {
        let mut all = package.dependencies.iter();
        all.any(|known| known.rename.as_ref().unwrap_or(&known.name) == name)
    };
    // Cargo reads "a,b" and "a b" as two features.
    let words = selection.features.iter().flat_map(|f| f.split([',', ' ']));
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.strip_prefix(&own_prefix).unwrap_or(word))
        .map(|feature| {
            let known = match feature.split_once('/') {
                Some((dependency, _)) => is_dependency(dependency.trim_end_matches('?')),
                None => feature == "default" || package.features.contains_key(feature),
            };
            known.then(|| feature.to_owned()).ok_or_else(|| {
                let message = format!("package `{}` has no feature `{feature}`", package.name);
                BuildSpecError::new("features", message, package.features.keys())
            })
        })
        .collect()
}

fn check_required_features(
    package: &Package,
    target: &Target,
    features: &BTreeSet<String>,
    default_features: bool,
) -> Result<(), BuildSpecError> {
    let missing = missing_features(package, target, features, default_features);
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "`{}` has `required-features`: add {} to `features`",
        target.name,
        quoted_list(missing)
    );
    Err(BuildSpecError::new("features", message, None::<&str>))
}

/// Returns the package's own features that `target` requires but that are disabled. Features of
/// dependencies need a full resolution, so the build checks those.
fn missing_features<'a>(
    package: &Package,
    target: &'a Target,
    features: &BTreeSet<String>,
    default_features: bool,
) -> Vec<&'a String> {
    let mut pending: Vec<&str> = features.iter().map(String::as_str).collect();
    pending.extend(default_features.then_some("default"));
    let mut enabled = BTreeSet::new();
    while let Some(entry) = pending.pop() {
        // `dependency/feature` also turns on the feature named after an optional dependency.
        let feature = entry.split_once('/').map_or(entry, |(name, _)| name);
        if enabled.insert(feature) {
            let implied = package.features.get(feature).into_iter().flatten();
            pending.extend(implied.map(String::as_str));
        }
    }
    let required = target.required_features.iter();
    required
        .filter(|feature| !feature.contains('/') && !enabled.contains(feature.as_str()))
        .collect()
}
