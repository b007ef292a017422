//! This module tells subscribers that a resource has changed, in both eras of the protocol.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use rmcp::model::ResourceUpdatedNotificationParam;
use rmcp::service::SubscriptionContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::server::lock;

/// These are the subscriptions of one client.
#[derive(Clone, Default)]
pub struct Subscriptions {
    /// The subscribers of all clients. Each receives the URI of every resource that changes.
    subscribers: Arc<Mutex<Vec<UnboundedSender<String>>>>,
    /// The changes for each `subscriptions/listen` that is about to be acknowledged.
    accepted: Arc<Mutex<VecDeque<UnboundedReceiver<String>>>>,
    /// The URIs of `resources/subscribe`. Dropping a guard ends its subscription.
    by_uri: Arc<Mutex<HashMap<String, DropGuard>>>,
}

impl Subscriptions {
    pub fn for_new_client(&self) -> Self {
        Self {
            subscribers: self.subscribers.clone(),
            ..Self::default()
        }
    }

    /// Notifies every client that has subscribed to this resource.
    pub fn publish(&self, uri: &str) {
        lock(&self.subscribers).retain(|subscriber| subscriber.send(uri.to_owned()).is_ok());
    }

    /// Starts to collect changes for `listen`. rmcp calls that only after it has sent the
    /// acknowledgement, by which time the client may already have changed something.
    pub fn accept(&self) {
        lock(&self.accepted).push_back(self.changes());
    }

    /// Serves `subscriptions/listen`, from 2026-07-28 on, until the client cancels it.
    pub async fn listen(&self, context: SubscriptionContext) {
        let accepted = lock(&self.accepted).pop_front();
        let mut changes = accepted.unwrap_or_else(|| self.changes());
        loop {
            tokio::select! {
                () = context.cancelled() => return,
                Some(uri) = changes.recv() => {
                    // The sink refuses a URI that the client did not ask for.
                    let _ = context.sink().notify_resource_updated(uri).await;
                }
            }
        }
    }

    /// Serves `resources/subscribe`, up to 2025-11-25.
    pub fn subscribe(&self, uri: String, peer: Peer<RoleServer>) {
        let token = CancellationToken::new();
        lock(&self.by_uri).insert(uri.clone(), token.clone().drop_guard());
        let mut changes = self.changes();
        tokio::spawn(token.run_until_cancelled_owned(async move {
            while let Some(changed) = changes.recv().await {
                if changed == uri {
                    let update = ResourceUpdatedNotificationParam::new(changed);
                    let _ = peer.notify_resource_updated(update).await;
                }
            }
        }));
    }

    pub fn unsubscribe(&self, uri: &str) {
        lock(&self.by_uri).remove(uri);
    }

    fn changes(&self) -> UnboundedReceiver<String> {
        let (sender, receiver) = unbounded_channel();
        lock(&self.subscribers).push(sender);
        receiver
    }
}
