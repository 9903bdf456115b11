//! Sends one request, and again for as long as `Resends` allows that and its remedy can be applied.

use super::Client;
use crate::protocol::era::Era;
use crate::protocol::raw_result::RawResult;
use crate::protocol::request::{CALL_TOOL, READ, Request};
use crate::protocol::resend::{Remedy, Resends};
use crate::protocol::{Error, Failure, Fate, Item, Listing, Result, Status, code};
use crate::transport::Sink;

impl Client {
    /// A failure stands for good once `has_begun` says so, as when a listen has been acknowledged.
    pub(super) async fn send(
        &self,
        request: &mut Request,
        sink: Option<&Sink>,
        has_begun: impl Fn() -> bool,
    ) -> Result<RawResult> {
        let mut resends = Resends::new(request.is_idempotent());
        loop {
            let is_call = request.method == CALL_TOOL;
            if is_call {
                request.headers = self.argument_headers(request);
            }
            let failure = match self.transport.exchange(request, sink).await {
                Ok(result) => return Ok(result),
                Err(failure) => failure,
            };
            let is_remedied = match resends.remedy(&failure) {
                _ if has_begun() => false,
                Some(Remedy::OtherConnection | Remedy::NewHandshake | Remedy::Repeat) => true,
                Some(Remedy::ListTools) => is_call && self.list_tools_anew().await,
                // A legacy server has no such extension, though the TypeScript SDK 2.6 names it there too.
                Some(Remedy::DeclareTasks) => {
                    self.transport.session().is_none() && !std::mem::replace(&mut request.declares_tasks, true)
                }
                // The transport has tried that.
                Some(Remedy::NewCredentials) => false,
                None => {
                    // A gateway may refuse a missing Mcp-Param-* header with a bare 400 (Streamable HTTP, "Server
                    // Validation"). This call may have run for all we know, but the next one will be right.
                    let is_bare_400 = failure.error.http_status == 400 && !failure.is_under_our_id();
                    if is_call && is_bare_400 && failure.is_refusal() && self.transport.mirrors_arguments() {
                        self.list_tools_anew().await;
                    }
                    false
                }
            };
            if !is_remedied {
                return Err(interpret(request, failure));
            }
        }
    }

    fn argument_headers(&self, call: &Request) -> Vec<(String, String)> {
        let mirrors = self.mirrors.borrow();
        if mirrors.is_empty() {
            return Vec::new();
        }
        match (call.subject().and_then(|tool| mirrors.get(&tool)), call.params.get("arguments")) {
            (Some(mirrors), Some(arguments)) => mirrors.iter().filter_map(|mirror| mirror.header(arguments)).collect(),
            _ => Vec::new(),
        }
    }

    async fn list_tools_anew(&self) -> bool {
        Box::pin(self.fetch(&Item::List(Listing::Tools), None)).await.is_ok()
    }
}

/// What a failure means for this kind of request. That of a handshake means nothing for it.
fn interpret(request: &Request, Failure { error, fate }: Failure) -> Error {
    let is_missing = matches!(error.rpc_code, code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND);
    match error.status {
        _ if !matches!(fate, Fate::Refused { .. }) => error,
        Status::Rejected if is_missing && request.method == READ => error.recast(Status::NotFound),
        Status::Rejected if error.rpc_code == code::UNSUPPORTED_VERSION => match Era::shown_by(&error) {
            Some(Ok(Era::Modern)) => error,
            Some(Err(none_shared)) => none_shared,
            _ => error.recast(Status::Unsupported),
        },
        // Only a subscription can end gracefully without a result.
        Status::Closed if request.listen.is_none() => error.recast(Status::Lost),
        _ => error,
    }
}
