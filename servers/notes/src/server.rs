//! This module declares the server's capabilities and routes each method to its handler.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{
    CompleteRequestParams, CompleteResult, CompletionInfo, Implementation,
    ListResourceTemplatesResult, ListResourcesResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, prompt_handler, tool_handler};

use crate::notebook::Notebook;
use crate::resources;

/// A context gives a handler access to the current request and the client.
pub type Context = RequestContext<RoleServer>;

/// This is the MCP server. Its clones share one notebook.
#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Notebook>>);

impl Notes {
    pub fn notebook(&self) -> MutexGuard<'_, Notebook> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for Notes {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_prompts()
            .enable_resources()
            .enable_tools();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("notes", env!("CARGO_PKG_VERSION")))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(resources::list(&self.notebook()))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        resources::read(&self.notebook(), &request.uri).map(Into::into)
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let argument = request.argument;
        let tags = self.notebook().tags().into_iter();
        let matching =
            tags.filter(|tag| argument.name == "tag" && tag.starts_with(&argument.value));
        CompletionInfo::new(matching.take(CompletionInfo::MAX_VALUES).collect())
            .map(CompleteResult::new)
            .map_err(|message| ErrorData::internal_error(message, None))
    }
}
