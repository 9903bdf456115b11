//! Passes each change on to the open subscriptions that asked for it.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use rmcp::model::{GetMeta, ResourceUpdatedNotification, ResourceUpdatedNotificationParam, ServerNotification};
use rmcp::service::SubscriptionContext;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task;

#[derive(Clone)]
pub enum Change {
    Tools,
    Prompts,
    Resources,
    Updated(String),
}

#[derive(Default)]
pub struct Listeners {
    queues: Mutex<Vec<UnboundedSender<Change>>>,
    /// The queues of subscriptions that are being acknowledged, by the task that serves the request.
    joining: Mutex<HashMap<task::Id, UnboundedReceiver<Change>>>,
}

impl Listeners {
    /// Starts to keep changes for the request being served. rmcp acknowledges before it calls `listen`, so starting
    /// there would lose a change made in between.
    pub fn join(&self) {
        let (sender, receiver) = unbounded_channel();
        self.queues.lock().unwrap().push(sender);
        self.joining.lock().unwrap().insert(task::id(), receiver);
    }

    /// Sends the changes kept since `join`, and all later ones, until either side ends the subscription.
    pub async fn serve(&self, subscription: &SubscriptionContext) {
        let mut changes = self.joining.lock().unwrap().remove(&task::id()).expect("join comes first");
        let uris = subscription.accepted().resource_subscriptions.iter().flatten().map(String::as_str).collect();
        let forward = async {
            while let Some(change) = changes.recv().await {
                send(subscription, &uris, change).await;
            }
        };
        tokio::select! {
            () = forward => {}
            () = subscription.cancelled() => {}
        }
    }

    pub fn publish(&self, change: Change) {
        self.queues.lock().unwrap().retain(|queue| queue.send(change.clone()).is_ok());
    }

    /// Ends every subscription gracefully, after the changes that it has yet to send.
    pub fn end_all(&self) {
        self.queues.lock().unwrap().clear();
    }
}

/// A send fails if the subscription did not ask for the change, or has gone. Neither needs handling.
async fn send(subscription: &SubscriptionContext, uris: &HashSet<&str>, change: Change) {
    let sink = subscription.sink();
    match change {
        Change::Tools => drop(sink.notify_tool_list_changed().await),
        Change::Prompts => drop(sink.notify_prompt_list_changed().await),
        Change::Resources => drop(sink.notify_resource_list_changed().await),
        Change::Updated(uri) if covers(uris, &uri) => {
            // The sink takes only exact matches, while the protocol also allows updates of sub-resources.
            let update = ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri));
            let mut update = ServerNotification::ResourceUpdatedNotification(update);
            update.get_meta_mut().set_subscription_id(sink.id().clone());
            drop(subscription.request_context().peer.send_notification(update).await);
        }
        Change::Updated(_) => {}
    }
}

fn covers(uris: &HashSet<&str>, uri: &str) -> bool {
    uris.contains(uri) || uri.rsplit_once('/').is_some_and(|(parent, _)| uris.contains(parent))
}
