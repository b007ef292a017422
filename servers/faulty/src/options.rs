//! The command line.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::faults::{Fault, InjectedFault};

pub const NEW_REVISION: &str = "2026-07-28";
const OLD_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Default)]
pub struct Options {
    pub label: String,
    /// The revisions that are served, newest first.
    pub revisions: Vec<String>,
    pub faults: Vec<InjectedFault>,
    pub log: Option<PathBuf>,
    pub tools: Option<PathBuf>,
    pub handshake: serde_json::Map<String, serde_json::Value>,
    pub hidden: Vec<String>,
    pub unlisted: Vec<String>,
    pub page_size: Option<usize>,
    pub start_delay: Duration,
    /// By site.
    pub delays: Vec<(String, Duration)>,
    /// The error that each of these methods gets.
    pub refusals: Vec<(String, serde_json::Value)>,
    pub is_serial: bool,
    pub has_one_era: bool,
    pub chaos: Option<u64>,
    pub chaos_percent: u64,
    pub http: Option<u16>,
    pub sse: bool,
    pub token: Option<String>,
    pub redirect: Option<String>,
}

impl Options {
    pub fn parse(mut args: impl Iterator<Item = String>) -> Result<Self, String> {
        let mut options = Self {
            label: "faulty-mcp".to_owned(),
            revisions: revisions("both")?,
            chaos_percent: 10,
            ..Self::default()
        };
        while let Some(flag) = args.next() {
            let mut value = || args.next().ok_or(format!("{flag} needs a value"));
            match flag.as_str() {
                "--label" => options.label = value()?,
                "--era" => options.revisions = revisions(&value()?)?,
                "--protocol" => options.revisions = words(&value()?),
                "--fault" => options.faults.push(value()?.parse()?),
                "--log" => options.log = Some(value()?.into()),
                "--tools" => options.tools = Some(value()?.into()),
                "--handshake" => {
                    options.handshake =
                        serde_json::from_str(&value()?).map_err(|e| e.to_string())?
                }
                "--hide" => options.hidden.extend(words(&value()?)),
                "--unlist" => options.unlisted.extend(words(&value()?)),
                "--page-size" => options.page_size = Some(number(&value()?)?),
                "--slow-start" => options.start_delay = Duration::from_millis(number(&value()?)?),
                "--delay" => {
                    let (site, ms) = pair(&value()?)?;
                    options
                        .delays
                        .push((site, Duration::from_millis(number(&ms)?)));
                }
                "--refuse" => {
                    let (method, error) = pair(&value()?)?;
                    options.refusals.push((
                        method,
                        serde_json::from_str(&error).map_err(|e| e.to_string())?,
                    ));
                }
                "--serial" => options.is_serial = true,
                "--one-era" => options.has_one_era = true,
                "--chaos" => options.chaos = Some(number(&value()?)?),
                "--chaos-percent" => options.chaos_percent = number(&value()?)?,
                "--http" => options.http = Some(number(&value()?)?),
                "--sse" => options.sse = true,
                "--token" => options.token = Some(value()?),
                "--redirect" => options.redirect = Some(value()?),
                _ => return Err(format!("unknown flag `{flag}`")),
            }
        }
        Ok(options)
    }

    pub fn serves(&self, revision: &str) -> bool {
        self.revisions.iter().any(|served| served == revision)
    }

    /// The faults that are planted at any of these sites.
    pub fn faults_at(&self, sites: &[&str]) -> Vec<Fault> {
        let all = self.faults.iter();
        all.filter(|planted| sites.contains(&planted.site.as_str()))
            .map(|planted| planted.fault)
            .collect()
    }

    pub fn delay_at(&self, sites: &[&str]) -> Duration {
        let delays = self
            .delays
            .iter()
            .filter(|(site, _)| sites.contains(&site.as_str()));
        delays.map(|(_, delay)| *delay).sum()
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.faults.iter().any(|planted| planted.fault == fault)
    }
}

fn revisions(era: &str) -> Result<Vec<String>, String> {
    let old = OLD_REVISIONS.map(str::to_owned).to_vec();
    let new = vec![NEW_REVISION.to_owned()];
    match era {
        "old" => Ok(old),
        "new" => Ok(new),
        "both" => Ok([new, old].concat()),
        _ => Err(format!("unknown era `{era}`; expected old, new or both")),
    }
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or(format!("`{text}` has no `=`"))?;
    Ok((name.to_owned(), value.to_owned()))
}

fn words(list: &str) -> Vec<String> {
    list.split(',').map(str::to_owned).collect()
}

fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{text}` is no number"))
}
