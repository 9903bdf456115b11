//! The workloads of benches/README.md on rmcp, set up at its best: one thread, a pooled HTTP client without TLS, a
//! queue that cannot overflow, and a large read buffer on the pipe.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::process::{self, Stdio};
use std::sync::{Arc, Mutex};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_listen_bench::{URI_PREFIX, cpu_ns, monotonic_ns, watched_uri};
use rmcp::model::{
    CallToolRequestParams, ProtocolVersion, ReadResourceRequestParams, ResourceContents,
    ResourceUpdatedNotificationParam, ServerNotification, SubscriptionFilter,
    SubscriptionsAcknowledgedNotificationParams, SubscriptionsListenRequest, SubscriptionsListenRequestParams,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions, RunningService, Subscription,
    SubscriptionEnd,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransport, StreamableHttpClientTransportConfig};
use rmcp::{ClientHandler, RoleClient};
use serde::Serialize;
use serde_json::json;
use tokio::io::BufReader;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, oneshot};

type Client = Arc<RunningService<RoleClient, Handler>>;

/// tokio allocates a channel as it fills, so an idle subscription pays nothing for this.
const QUEUE_CAPACITY: NonZeroUsize = NonZeroUsize::new(1 << 24).unwrap();

#[derive(Default, Serialize)]
struct Deliveries {
    cpu_ns: u64,
    numbers: Vec<u32>,
    received_ns: Vec<u64>,
    /// Of the tools, the prompts and the resources.
    list_changes: [usize; 3],
}

impl Deliveries {
    fn record(&mut self, uri: &str) {
        assert!(uri.starts_with(&*URI_PREFIX), "{uri} was not sent");
        let number = uri.rsplit_once('/').and_then(|(_, number)| number.parse().ok());
        self.numbers.push(number.expect("every URI ends with a number"));
    }

    async fn consume(mut subscription: Subscription, timed: bool) -> Result<Self> {
        let mut deliveries = Self::default();
        while let Some(notification) = subscription.next().await? {
            if timed {
                deliveries.received_ns.push(monotonic_ns());
            }
            match notification {
                ServerNotification::ResourceUpdatedNotification(update) => deliveries.record(&update.params.uri),
                ServerNotification::ToolListChangedNotification(_) => deliveries.list_changes[0] += 1,
                ServerNotification::PromptListChangedNotification(_) => deliveries.list_changes[1] += 1,
                ServerNotification::ResourceListChangedNotification(_) => deliveries.list_changes[2] += 1,
                other => bail!("{other:?} was not sent"),
            }
        }
        let end = subscription.end();
        ensure!(matches!(end, Some(SubscriptionEnd::Graceful(_))), "it ended as {end:?}");
        Ok(deliveries)
    }
}

/// Receives what no `Subscription` claims.
#[derive(Default)]
struct Handler {
    acknowledged: Notify,
    deliveries: Mutex<Deliveries>,
}

impl ClientHandler for Handler {
    async fn on_subscriptions_acknowledged(
        &self,
        _: SubscriptionsAcknowledgedNotificationParams,
        _: NotificationContext<RoleClient>,
    ) {
        self.acknowledged.notify_one();
    }

    async fn on_resource_updated(&self, update: ResourceUpdatedNotificationParam, _: NotificationContext<RoleClient>) {
        self.deliveries.lock().unwrap().record(&update.uri);
    }
}

fn main() -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(runtime.spawn(run()))?
}

async fn run() -> Result<()> {
    let Ok([_, target, workload, count, argument]) = <[String; 5]>::try_from(Vec::from_iter(env::args())) else {
        bail!("usage: bench-rmcp TARGET WORKLOAD COUNT ARGUMENT");
    };
    let count = count.parse()?;
    let client = connect(&target).await?;
    let shared = client.clone();
    match workload.as_str() {
        "burst" => follow(client.clone(), count, argument, false).await?,
        "distinct" => follow_sub_resources(&client, count, &argument).await?,
        "interleaved" => follow_many(&client, count, &argument).await?,
        "latency-inline" => follow(client.clone(), count, argument, true).await?,
        "latency-thread" => on_host_thread(follow(client.clone(), count, argument, true)).await?,
        "read" => on_host_thread(repeat(count, move || read_size(shared.clone(), argument.clone()))).await?,
        "call" => {
            let params = CallToolRequestParams::new("produce").with_arguments(serde_json::from_str(&argument)?);
            on_host_thread(repeat(count, move || produced_size(shared.clone(), params.clone()))).await?;
        }
        "tools" => {
            call(&client, "stock", &argument).await?;
            on_host_thread(repeat(count, move || tool_count(shared.clone()))).await?;
        }
        "idle" => idle(&client, count).await?,
        _ => bail!("there is no workload named {workload}"),
    }
    io::stdin().read_to_end(&mut Vec::new())?;
    println!("{}", call(&client, "report", "{}").await?);
    // Dropping the runtime would first unsubscribe one by one, which nothing measures.
    process::exit(0)
}

async fn connect(target: &str) -> Result<Client> {
    let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let handler = Handler::default();
    let client = if target.starts_with("http://") {
        let http = reqwest::Client::builder().no_proxy().build()?;
        let config = StreamableHttpClientTransportConfig::with_uri(target);
        handler.serve_with_lifecycle(StreamableHttpClientTransport::with_client(http, config), lifecycle).await?
    } else {
        let mut server = tokio::process::Command::new(target).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (output, input) = server.stdout.take().zip(server.stdin.take()).context("the server has no pipes")?;
        handler.serve_with_lifecycle((BufReader::with_capacity(64 << 10, output), input), lifecycle).await?
    };
    Ok(Arc::new(client))
}

/// Polling the work on the host's thread takes one hand-over fewer than a task and a channel would.
async fn on_host_thread(work: impl Future<Output = Result<()>> + Send + 'static) -> Result<()> {
    let runtime = Handle::current();
    let (done, outcome) = oneshot::channel();
    thread::spawn(move || done.send(runtime.block_on(work)));
    outcome.await?
}

async fn call(client: &Client, tool: &'static str, arguments: &str) -> Result<String> {
    let params = CallToolRequestParams::new(tool).with_arguments(serde_json::from_str(arguments)?);
    let result = client.call_tool(params).await?;
    Ok(result.content.first().and_then(|block| block.as_text()).context("the tool gave no text")?.text.clone())
}

fn filter(indexes: impl IntoIterator<Item = usize>) -> SubscriptionFilter {
    SubscriptionFilter::builder().resource_subscriptions(indexes.into_iter().map(watched_uri)).build()
}

async fn follow(client: Client, uris: usize, script: String, timed: bool) -> Result<()> {
    let mut filter = filter(0..uris);
    filter.tools_list_changed = Some(true);
    filter.prompts_list_changed = Some(true);
    filter.resources_list_changed = Some(true);
    let subscription = client.listen_with_capacity(filter, QUEUE_CAPACITY).await?;
    let start = cpu_ns();
    call(&client, "play", &script).await?;
    let mut deliveries = Deliveries::consume(subscription, timed).await?;
    deliveries.cpu_ns = cpu_ns() - start;
    println!("{}", json!(deliveries));
    Ok(())
}

async fn follow_many(client: &Client, count: usize, script: &str) -> Result<()> {
    let consume = |subscription| tokio::spawn(Deliveries::consume(subscription, false));
    let consumers = Vec::from_iter(listen_to_each(client, count).await?.into_iter().map(consume));
    let start = cpu_ns();
    call(client, "play", script).await?;
    let mut deliveries = Deliveries::default();
    for consumer in consumers {
        deliveries.numbers.extend(consumer.await??.numbers);
    }
    deliveries.cpu_ns = cpu_ns() - start;
    println!("{}", json!(deliveries));
    Ok(())
}

/// A `Subscription` ends at a URI that its filter does not list, and searches that list for each event. Listing every
/// URI would measure the search, so this sends the bare request and takes the events in the handler.
async fn follow_sub_resources(client: &Client, uris: usize, script: &str) -> Result<()> {
    let listen = SubscriptionsListenRequest::new(SubscriptionsListenRequestParams::new(filter(0..uris)));
    let stream = client.send_cancellable_request(listen.into(), PeerRequestOptions::no_options()).await?;
    client.service().acknowledged.notified().await;
    let start = cpu_ns();
    call(client, "play", script).await?;
    stream.await_response().await?;
    // Each event is handled in a task of its own, and this runtime runs tasks in the order they were spawned.
    tokio::spawn(async {}).await?;
    let mut deliveries = client.service().deliveries.lock().unwrap();
    deliveries.cpu_ns = cpu_ns() - start;
    println!("{}", json!(*deliveries));
    Ok(())
}

/// Once to warm up, and then `count` times. `request` gives how many bytes or entries it got.
async fn repeat<Answer: Future<Output = Result<usize>>>(count: usize, request: impl Fn() -> Answer) -> Result<()> {
    request().await?;
    let start = cpu_ns();
    let mut bytes = 0;
    for _ in 0..count {
        bytes += request().await?;
    }
    println!("{}", json!({"cpu_ns": cpu_ns() - start, "bytes": bytes}));
    Ok(())
}

async fn read_size(client: Client, uri: String) -> Result<usize> {
    match client.peer().read_resource(ReadResourceRequestParams::new(uri)).await?.contents.first() {
        Some(ResourceContents::TextResourceContents { text, .. }) => Ok(text.len()),
        Some(ResourceContents::BlobResourceContents { blob, .. }) => Ok(BASE64_STANDARD.decode(blob)?.len()),
        _ => bail!("the resource has no contents"),
    }
}

async fn produced_size(client: Client, params: CallToolRequestParams) -> Result<usize> {
    let result = client.call_tool(params).await?;
    let block = result.content.first().context("the tool gave nothing")?;
    match block.as_image() {
        Some(image) => Ok(BASE64_STANDARD.decode(&image.data)?.len()),
        None => Ok(block.as_text().context("the tool gave no text")?.text.len()),
    }
}

async fn tool_count(client: Client) -> Result<usize> {
    Ok(client.peer().list_all_tools().await?.len())
}

async fn listen_to_each(client: &Client, count: usize) -> Result<Vec<Subscription>> {
    let mut subscriptions = Vec::with_capacity(count);
    for index in 0..count {
        subscriptions.push(client.listen_with_capacity(filter([index]), QUEUE_CAPACITY).await?);
    }
    Ok(subscriptions)
}

async fn idle(client: &Client, count: usize) -> Result<()> {
    let subscriptions = listen_to_each(client, count).await?;
    println!("{}", json!({"acknowledged_ns": monotonic_ns()}));
    // They stay open until the process exits.
    subscriptions.leak();
    Ok(())
}
