//! Tools with which a test makes the server burst, stall, end its subscriptions or die.

use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{schemars, tool, tool_router};

use crate::{board::Board, listeners::Change};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Touch {
    uri: String,
    count: Option<u32>,
    #[serde(default)]
    distinct: bool,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sleep {
    ms: u64,
}

#[tool_router(router = test_tools, vis = "pub")]
impl Board {
    #[tool(description = "Send `count` updates of a URI; with `distinct`, of URI/0, URI/1 and so on")]
    fn touch(&self, Parameters(Touch { uri, count, distinct }): Parameters<Touch>) -> String {
        for index in 0..count.unwrap_or(1) {
            self.listeners.publish(Change::Updated(if distinct { format!("{uri}/{index}") } else { uri.clone() }));
        }
        "touched".into()
    }

    #[tool(description = "End every subscription gracefully")]
    fn end_subscriptions(&self) -> String {
        self.listeners.end_all();
        "ended".into()
    }

    #[tool(description = "Answer after `ms` milliseconds")]
    async fn sleep(&self, Parameters(Sleep { ms }): Parameters<Sleep>) -> String {
        tokio::time::sleep(Duration::from_millis(ms)).await;
        "slept".into()
    }

    #[tool(description = "Exit at once, without an answer")]
    fn exit(&self) -> String {
        std::process::exit(1)
    }
}
