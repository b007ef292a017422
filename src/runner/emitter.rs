//! The one way out of a run, and so the one place where secrets are masked.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, mpsc::Sender},
};

use parking_lot::Mutex;

use crate::{
    client::{Direction, TrafficLine, TrafficObserver},
    config::{Profile, Server},
    events::{Event, Explanation, Finding, Outcome},
    protocol::rules::{Level, Rule, Violation},
    secrets::Secrets,
};

pub struct Emitter {
    pub secrets: Arc<Secrets>,
    events: Sender<Event>,
    /// By cause, so that many cases hold one copy.
    shared: Mutex<HashMap<String, Arc<Explanation>>>,
    held_wire: Mutex<BufferedTraffic>,
    /// By profile and server.
    broken: Mutex<BTreeSet<RuleFailure>>,
}

type RuleFailure = (Arc<str>, Arc<str>, Rule);

#[derive(Default)]
struct BufferedTraffic {
    holders: usize,
    lines: Vec<Event>,
}

/// While one lives, traffic is held back: an answer may have a secret that is yet to be captured.
pub struct TrafficHold<'a>(&'a Emitter);

impl Emitter {
    pub fn new(secrets: Arc<Secrets>, events: Sender<Event>) -> Arc<Self> {
        Arc::new(Self {
            secrets,
            events,
            shared: Mutex::default(),
            held_wire: Mutex::default(),
            broken: Mutex::default(),
        })
    }

    /// A failure's explanation must have come from [`Self::explain`].
    pub fn emit(&self, mut event: Event) {
        let mask = |text: &mut String| self.secrets.mask_in_place(text);
        match &mut event {
            Event::Cargo(text)
            | Event::Unmatched(text)
            | Event::Wire { line: text, .. }
            | Event::Note { text, .. } => mask(text),
            Event::Finished(case) => {
                case.warnings.iter_mut().for_each(mask);
                if let Outcome::Skip(skip) = &mut case.outcome {
                    mask(&mut skip.reason);
                }
            }
            Event::Finding(finding) => {
                if finding.level == Level::Error {
                    self.broken.lock().insert((
                        Arc::clone(&finding.profile),
                        Arc::clone(&finding.server),
                        finding.rule,
                    ));
                }
                let optional = finding.subject.iter_mut().chain(&mut finding.case);
                optional.chain([&mut finding.message]).for_each(mask);
            }
            Event::Warning(diagnostic) => self.secrets.mask_diagnostic(diagnostic),
            Event::Started { .. }
            | Event::Coverage(_)
            | Event::SuiteFinding { .. }
            | Event::LeftOut { .. } => {}
        }
        // The reporter outlives every sender.
        let _ = self.events.send(event);
    }

    pub fn explain(&self, mut explanation: Explanation) -> Arc<Explanation> {
        let cause = explanation.shared_cause.clone();
        if let Some(known) = cause
            .as_ref()
            .and_then(|cause| self.shared.lock().get(cause).cloned())
        {
            return known;
        }
        explanation
            .diagnostics
            .iter_mut()
            .for_each(|diagnostic| self.secrets.mask_diagnostic(diagnostic));
        let facts = explanation.facts.iter_mut().map(|(_, fact)| fact);
        let texts = facts
            .chain(&mut explanation.transcript)
            .chain(&mut explanation.shared_cause);
        texts.for_each(|text| self.secrets.mask_in_place(text));
        let explanation = Arc::new(explanation);
        if let Some(cause) = cause {
            self.shared.lock().insert(cause, Arc::clone(&explanation));
        }
        explanation
    }

    /// Reports the violations that `server` does not allow. `suite` is the one that it served.
    pub fn findings(
        &self,
        profile: &Profile,
        server: &Server,
        suite: Option<&Arc<str>>,
        violations: impl IntoIterator<Item = Violation>,
    ) {
        for violation in violations {
            if !server.allow.contains(&violation.rule) {
                if let Some(suite) = suite {
                    self.emit(Event::SuiteFinding {
                        profile: Arc::clone(&profile.name),
                        suite: Arc::clone(suite),
                        level: violation.level,
                    });
                }
                self.emit(Event::Finding(Finding::new(
                    Arc::clone(&profile.name),
                    Arc::clone(&server.name),
                    violation,
                )));
            }
        }
    }

    /// The rules of level error that a server has been reported to break.
    pub fn broken_rules(&self, profile: &Profile, server: &Server) -> Vec<Rule> {
        let broken = self.broken.lock();
        let own = broken.iter().filter(|(of_profile, of_server, _)| {
            *of_profile == profile.name && *of_server == server.name
        });
        own.map(|(.., rule)| *rule).collect()
    }

    pub fn observer(self: &Arc<Self>, server: String) -> TrafficObserver {
        let emitter = Arc::clone(self);
        Arc::new(move |line| {
            let event = Event::Wire {
                server: server.clone(),
                line: format_line(line),
            };
            let mut held = emitter.held_wire.lock();
            match held.holders {
                0 => emitter.emit(event),
                _ => held.lines.push(event),
            }
        })
    }

    pub fn hold_traffic(&self) -> TrafficHold<'_> {
        self.held_wire.lock().holders += 1;
        TrafficHold(self)
    }
}

impl Drop for TrafficHold<'_> {
    fn drop(&mut self) {
        let mut held = self.0.held_wire.lock();
        held.holders -= 1;
        if held.holders == 0 {
            held.lines.drain(..).for_each(|event| self.0.emit(event));
        }
    }
}

pub fn format_line(line: &TrafficLine) -> String {
    let mark = match line.direction {
        Direction::Sent => '>',
        Direction::Received => '<',
        Direction::Stderr => '!',
    };
    format!("{mark} {}", line.text)
}
