//! The task tools of tests/tasks on tower-mcp, which honors `taskIds`. `--http PORT` serves HTTP in place of stdio.
//! With `--push-only` before that, it answers only one poll once a client listens.

use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tower_mcp::{
    BoxError, CallToolResult, HttpTransport, McpRouter, StdioTransport, TaskContext, TaskOutcome, Tool, ToolBuilder,
};

fn completed(text: String) -> tower_mcp::Result<TaskOutcome> {
    Ok(TaskOutcome::Completed(CallToolResult::text(text)))
}

fn greet() -> Tool {
    let handler = |task: TaskContext, _: Value| async move {
        let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
        let params = json!({ "message": "Who?", "requestedSchema": schema });
        let requests = json!({ "who": { "method": "elicitation/create", "params": params } });
        let responses = json!(task.require_input(serde_json::from_value(requests)?).await?);
        completed(format!("hello {}", responses["who"]["content"]["name"].as_str().unwrap_or_default()))
    };
    ToolBuilder::new("greet").live_task_handler(handler).build()
}

fn bake(oven: Arc<Semaphore>) -> Tool {
    let handler = move |task: TaskContext, _: Value| {
        let oven = Arc::clone(&oven);
        async move {
            task.working("in the oven").await?;
            tokio::select! {
                opened = oven.acquire() => opened.expect("the oven is never closed").forget(),
                () = task.cancelled() => return Ok(TaskOutcome::Cancelled { message: None }),
            }
            completed("baked".to_owned())
        }
    };
    ToolBuilder::new("bake").live_task_handler(handler).build()
}

fn open_oven(oven: Arc<Semaphore>) -> Tool {
    let handler = move |_: Value| {
        oven.add_permits(1);
        async { Ok(CallToolResult::text("open")) }
    };
    ToolBuilder::new("open_oven").handler(handler).build()
}

/// `polls` counts from the first listen.
async fn hold_polls(State(polls): State<Arc<Mutex<Option<usize>>>>, request: Request, next: Next) -> Response {
    let method = request.headers().get("mcp-method").cloned();
    let is = |name: &str| method.as_ref().is_some_and(|method| method == name);
    if is("tasks/get") {
        let earlier = polls.lock().unwrap().as_mut().map(|polls| std::mem::replace(polls, 1));
        if earlier == Some(1) {
            std::future::pending::<()>().await;
        }
    }
    let response = next.run(request).await;
    if is("subscriptions/listen") {
        polls.lock().unwrap().get_or_insert(0);
    }
    response
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let oven = Arc::new(Semaphore::new(0));
    let tools = [greet(), bake(Arc::clone(&oven)), open_oven(oven)];
    let router = McpRouter::new().server_info("tower-tasks", "1.0.0").tools(tools).with_tasks();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(port) = arguments.last() else { return Ok(StdioTransport::new(router).run().await?) };
    let mut app = HttpTransport::new(router).into_router_at("/mcp");
    if arguments[0] == "--push-only" {
        app = app.layer(from_fn_with_state(Arc::default(), hold_polls));
    }
    let listener = TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    println!("http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
