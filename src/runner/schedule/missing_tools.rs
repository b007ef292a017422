//! Cases whose tool a server does not list. Whether that is a skip or a failure may depend on the
//! other profiles.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use crate::{
    config::{MissingTool, Server},
    events::{CaseResult, Skip, SkipCause},
    plan::{CaseGroup, Cell},
    runner::{
        error::{CaseError, CaseErrorKind},
        servers::server::ToolIndex,
    },
    syntax::document::{Diagnostic, Span},
    util::text,
};

pub struct MissingToolCase {
    pub policy: Option<MissingTool>,
    tool: String,
    message: String,
    span: Span,
    /// For a suggestion, which is slow to find and only a failure needs.
    listed: Rc<ToolIndex>,
}

impl MissingToolCase {
    pub fn new(
        tool: String,
        span: &Span,
        server: &Server,
        listed: Rc<ToolIndex>,
        policy: Option<MissingTool>,
    ) -> Self {
        let message = format!("`{}` does not list the tool `{tool}`", server.name);
        Self {
            policy,
            tool,
            message,
            span: span.clone(),
            listed,
        }
    }

    /// `is_verified` tells whether the run knows of a profile that lists the tool, or was told not
    /// to care.
    pub fn skip(&self, is_verified: bool) -> Skip {
        let (message, tool) = (self.message.clone(), self.tool.clone());
        if is_verified {
            return Skip {
                reason: message,
                cause: SkipCause::MissingTool(tool),
            };
        }
        Skip {
            reason: message + "; whether an unselected profile lists it was not checked",
            cause: SkipCause::UnverifiedTool(tool),
        }
    }

    pub fn failure(&self) -> CaseError {
        let help = format!(
            "{}\nif the tool is callable though unlisted, or an earlier step adds it, set `missing-tool = \"call\"`",
            text::suggest(&self.tool, self.listed.keys().map(String::as_str))
        );
        CaseError::new(
            CaseErrorKind::Unmet,
            vec![Diagnostic::at(&self.span, &self.message).help(help)],
        )
    }
}

pub type PendingCase = Vec<(CaseResult, MissingToolCase)>;

#[derive(Default)]
struct CaseGroupState {
    /// How many lack the tool, with those whose `missing-tool` has settled them already.
    lacking: usize,
    waiting: PendingCase,
}

/// The cases that wait to hear from the other profiles.
#[derive(Default)]
pub struct MissingTools(RefCell<BTreeMap<CaseGroup, CaseGroupState>>);

impl MissingTools {
    /// Counts one more case that lacks its tool, and holds it back if it is given. Returns those
    /// that were held back once it is known that none of the family can run.
    pub fn add(
        &self,
        family: CaseGroup,
        undecided: Option<(CaseResult, MissingToolCase)>,
    ) -> PendingCase {
        let mut families = self.0.borrow_mut();
        let members = families.entry(family).or_default();
        members.lacking += 1;
        members.waiting.extend(undecided);
        if members.lacking < family.size {
            return Vec::new();
        }
        std::mem::take(&mut members.waiting)
    }

    /// Returns the cases that are left, each with whether a selected profile has its tool.
    pub fn take_rest(&self, selected: &[Cell]) -> Vec<(CaseResult, MissingToolCase, bool)> {
        let families = self.0.take();
        let mut sizes = BTreeMap::<CaseGroup, usize>::new();
        for planned in selected.iter().flat_map(|cell| &cell.cases) {
            if planned.skip.is_none() && families.contains_key(&planned.family) {
                *sizes.entry(planned.family).or_default() += 1;
            }
        }
        let rest = families.into_iter().flat_map(|(family, members)| {
            let is_verified = sizes
                .get(&family)
                .is_some_and(|size| *size > members.lacking);
            members
                .waiting
                .into_iter()
                .map(move |(result, lack)| (result, lack, is_verified))
        });
        rest.collect()
    }
}
