//! The board: its tasks, and the tools, resources and prompts that show them.

use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::handler::server::{router::tool::ToolRouter, tool::ToolCallContext, wrapper::Parameters};
use rmcp::model::*;
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler, schemars, tool, tool_router};

use crate::listeners::{Change, Listeners};

const BOARD: &str = "board://sprint";
const LOGO: &str = "board://logo";
const REPORT: &str = "board://report";
const TASKS: [&str; 3] = ["design", "build", "ship"];

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

#[derive(Clone)]
pub struct Board {
    state: Arc<Mutex<State>>,
    pub listeners: Arc<Listeners>,
}

struct State {
    done: [bool; TASKS.len()],
    tools: ToolRouter<Board>,
    prompts: Vec<Prompt>,
    resources: Vec<Resource>,
}

impl State {
    fn text(&self) -> String {
        let line = |(task, done)| format!("[{}] {task}", if done { 'x' } else { ' ' });
        TASKS.into_iter().zip(self.done).map(line).collect::<Vec<_>>().join("\n")
    }

    fn report(&self) -> String {
        format!("{} of {} done", self.done.iter().filter(|done| **done).count(), TASKS.len())
    }

    fn has_reports(&self) -> bool {
        self.tools.has_route("sprint_report")
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Completion {
    board: String,
    task: String,
}

#[tool_router]
impl Board {
    pub fn new(extra_tools: ToolRouter<Self>) -> Self {
        let state = State {
            done: Default::default(),
            tools: Self::tool_router().with_disabled("sprint_report") + extra_tools,
            prompts: vec![Prompt::new("standup", Some("Ask for news"), Some(vec![PromptArgument::new("name")]))],
            resources: vec![Resource::new(BOARD, "sprint"), Resource::new(LOGO, "logo")],
        };
        Self { state: Arc::new(Mutex::new(state)), listeners: Arc::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    #[tool(description = "Tick a task")]
    fn complete_task(&self, Parameters(Completion { board, task }): Parameters<Completion>) -> Result<String, String> {
        let index = TASKS.iter().position(|known| board == "sprint" && *known == task);
        self.state().done[index.ok_or(format!("no task {task} on board {board}"))?] = true;
        self.listeners.publish(Change::Updated(BOARD.into()));
        Ok(format!("completed {task}"))
    }

    #[tool(description = "Add a tool, a prompt and a resource for reports")]
    fn enable_reports(&self) -> String {
        let mut state = self.state();
        if state.tools.enable_route("sprint_report") {
            state.prompts.push(Prompt::new("retrospective", Some("Look back"), None));
            state.resources.push(Resource::new(REPORT, "report"));
            for change in [Change::Tools, Change::Prompts, Change::Resources] {
                self.listeners.publish(change);
            }
        }
        "reports enabled".into()
    }

    #[tool(description = "Count the finished tasks")]
    fn sprint_report(&self) -> String {
        self.state().report()
    }
}

impl ServerHandler for Board {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe();
        ServerConfig::new(capabilities.build()).with_server_info(Implementation::new("sprint-board", "1.0.0"))
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.listeners.join();
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Answer<()> {
        self.listeners.serve(&subscription).await;
        Ok(())
    }

    async fn list_tools(&self, _: Page, _: Context) -> Answer<ListToolsResult> {
        Ok(ListToolsResult::with_all_items(self.state().tools.list_all()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        let tools = self.state().tools.clone();
        tools.call(ToolCallContext::new(self, request, context)).await
    }

    async fn list_resources(&self, _: Page, _: Context) -> Answer<ListResourcesResult> {
        Ok(ListResourcesResult::with_all_items(self.state().resources.clone()))
    }

    async fn read_resource(&self, request: ReadResourceRequestParams, _: Context) -> Answer<ReadResourceResponse> {
        let state = self.state();
        let contents = match request.uri.as_str() {
            BOARD => ResourceContents::text(state.text(), BOARD),
            LOGO => ResourceContents::blob(BASE64_STANDARD.encode(b"\x89PNG\0\xff"), LOGO).with_mime_type("image/png"),
            REPORT if state.has_reports() => ResourceContents::text(state.report(), REPORT),
            uri => return Err(ErrorData::resource_not_found(format!("no resource {uri}"), None)),
        };
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Answer<ListPromptsResult> {
        Ok(ListPromptsResult::with_all_items(self.state().prompts.clone()))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Answer<GetPromptResponse> {
        let name = request.arguments.as_ref().and_then(|arguments| arguments.get("name")?.as_str());
        let text = match request.name.as_str() {
            "standup" => format!("What did {} finish?", name.unwrap_or("the team")),
            "retrospective" if self.state().has_reports() => "What went well?".into(),
            prompt => return Err(ErrorData::invalid_params(format!("no prompt {prompt}"), None)),
        };
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }
}
