//! This module describes a case that calls a tool which its server does not list.

use std::rc::Rc;

use super::tools::ToolIndex;
use crate::{
    config::{MissingTool, Server},
    events::{Skip, SkipCause},
    runner::error::{CaseError, CaseErrorKind},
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
    pub fn to_skip(&self, is_verified: bool) -> Skip {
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

    pub fn to_error(&self) -> CaseError {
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
