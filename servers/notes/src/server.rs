//! This module declares the server's capabilities and routes each method to its handler.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{
    CompleteRequestParams, CompleteResult, CompletionInfo, Implementation,
    ListResourceTemplatesResult, ListResourcesResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
    SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, prompt_handler, tool_handler};

use crate::notebook::{Draft, Note, Notebook};
use crate::resources;
use crate::subscriptions::Subscriptions;

/// A context gives a handler access to the current request and the client.
pub type Context = RequestContext<RoleServer>;

/// This is the MCP server. Its clones share one notebook.
#[derive(Clone)]
pub struct Notes {
    notebook: Arc<Mutex<Notebook>>,
    subscriptions: Subscriptions,
    pub page_size: usize,
}

impl Notes {
    pub fn new(notebook: Notebook, page_size: usize) -> Self {
        Self {
            notebook: Arc::new(Mutex::new(notebook)),
            subscriptions: Subscriptions::default(),
            page_size,
        }
    }

    /// Returns a server for the same notebook, with no subscriptions yet.
    pub fn for_new_client(&self) -> Self {
        Self {
            subscriptions: self.subscriptions.for_new_client(),
            ..self.clone()
        }
    }

    pub fn notebook(&self) -> MutexGuard<'_, Notebook> {
        lock(&self.notebook)
    }

    /// Adds a note, and notifies subscribers.
    pub fn add(&self, draft: Draft) -> Result<Note, String> {
        let note = self.notebook().add(draft)?;
        self.publish(&note);
        Ok(note)
    }

    /// Removes a note, and notifies subscribers.
    pub fn remove(&self, note: &Note) {
        self.notebook().remove(&note.id);
        self.publish(note);
    }

    fn publish(&self, note: &Note) {
        self.subscriptions.publish(&resources::uri_of(note));
        self.subscriptions.publish(resources::INDEX);
    }
}

/// Locks a mutex, even if a handler panicked while it held the lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for Notes {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_prompts()
            .enable_resources()
            .enable_resources_subscribe()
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

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        self.subscriptions.accept();
        // rmcp removes what the capabilities do not offer.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        self.subscriptions.listen(context).await;
        Ok(())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.subscriptions.subscribe(request.uri, context.peer);
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.subscriptions.unsubscribe(&request.uri);
        Ok(())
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
