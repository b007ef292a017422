//! This module implements the `tool` step.

use std::rc::Rc;

use serde_json::json;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send,
};
use crate::{
    config::MissingTool,
    runner::{
        error::CaseError,
        servers::{MissingToolCase, RunningServer, ToolIndex},
    },
    syntax::vars::{Scope, Template, Text},
};

/// A step that sends `tools/call`.
pub struct CallTool<'s> {
    pub name: &'s Text,
    pub args: Option<&'s Template>,
}

impl<'s> StepExecutor<'s> for CallTool<'s> {
    /// A tool may write unless the server lists it as read-only.
    fn may_write(&self, scope: &Scope, server: Option<&RunningServer>) -> bool {
        let is_read_only = || {
            let tools = server?.tools().ok()?;
            Some(tools.get(&scope.text(self.name).ok()?)?.is_read_only)
        };
        is_read_only() != Some(true)
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let server = context.required_server();
            let name = context.scope.text(self.name)?;
            let args = send::expand_object(self.args, context.scope)?;
            let tools = require_listed(&context, &name).await?;
            let params = json!({ "name": name, "arguments": args });
            let may_write = self.may_write(context.scope, context.server);
            let call = send::build_call(&context, "tools/call", params, may_write)?;
            let mut exchange = send::call_for_result(&context, call).await;
            if let Some(tool) = tools.as_ref().and_then(|tools| tools.get(&name)) {
                tool.check_output(&name, &mut exchange, server.session.revision());
                if !context.is_hook && send::was_sent(&exchange) {
                    server.record_tool_call(&name);
                }
            }
            let request = RequestSummary::new(name, args);
            send::finish_request(&mut context, request, exchange, may_write)
        })
    }

    fn tool_name(&self) -> Option<&'s Text> {
        Some(self.name)
    }
}

/// Returns the server's tools, and fails if `name` must be among them but is not.
///
/// Most names are checked before the case starts, but one that comes from a capture is known only now.
async fn require_listed(
    context: &StepContext<'_>,
    name: &str,
) -> Result<Option<Rc<ToolIndex>>, CaseError> {
    let server = context.required_server();
    if context.is_hook || context.missing_tool == Some(MissingTool::Call) {
        return Ok(server.tools().ok());
    }
    let tools = server.refresh_tools_for(name).await?;
    if !tools.contains_key(name) {
        let missing = MissingToolCase::new(
            name.to_owned(),
            &context.step.span,
            server.server,
            tools,
            None,
        );
        return Err(missing.to_error());
    }
    Ok(Some(tools))
}
