//! Why something failed or ended.

use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// JSON-RPC error codes that change what we do.
pub mod code {
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL: i32 = -32603;
    pub const SERVER: i32 = -32000;
    pub const RESOURCE_NOT_FOUND: i32 = -32002;
    pub const HEADER_MISMATCH: i32 = -32020;
    pub const MISSING_CAPABILITY: i32 = -32021;
    pub const UNSUPPORTED_VERSION: i32 = -32022;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Timeout,
    Closed,
    Lost,
    Unsupported,
    Cancelled,
    Rejected,
    Unauthorized,
    Unreachable,
    Protocol,
    Limit,
    Invalid,
    Internal,
    NotFound,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub status: Status,
    pub message: String,
    pub rpc_code: i32,
    pub http_status: u16,
    pub data: Option<String>,
    pub retryable: bool,
    pub retry_after: Option<Duration>,
    /// The `WWW-Authenticate` value of a 401 or a 403.
    pub challenge: Option<Box<str>>,
    /// Signing in can mend it.
    pub needs_sign_in: bool,
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl Error {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self {
            status,
            message: super::abridged(message.into()),
            rpc_code: 0,
            http_status: 0,
            data: None,
            retryable: matches!(status, Status::Timeout | Status::Closed | Status::Lost | Status::Unreachable),
            retry_after: None,
            challenge: None,
            needs_sign_in: false,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Status::Invalid, message)
    }

    pub fn protocol(message: impl Into<String>) -> Self {
        Self::new(Status::Protocol, message)
    }

    pub fn lost(message: impl Into<String>) -> Self {
        Self::new(Status::Lost, message)
    }

    pub fn cancelled(message: impl Into<String>) -> Self {
        Self::new(Status::Cancelled, message)
    }

    pub fn panicked() -> Self {
        Self::new(Status::Internal, "a bug in mcp-listen was caught; please report it")
    }

    /// The process is out of descriptors, threads or memory, which may pass.
    pub fn exhausted(what: &str, cause: impl std::fmt::Display) -> Self {
        Self { retryable: true, ..Self::new(Status::Limit, format!("could not {what}: {cause}")) }
    }

    pub fn refusal(rpc_code: i32, words: &str, data: Option<String>) -> Self {
        Self {
            rpc_code,
            data,
            // Servers use these two for overload and for their own limits.
            retryable: matches!(rpc_code, code::INTERNAL | code::SERVER),
            ..Self::new(Status::Rejected, format!("the server refused: {words} (code {rpc_code})"))
        }
    }

    /// The same cause under another status, with that status's advice on retrying.
    pub fn recast(self, status: Status) -> Self {
        Self { status, retryable: Self::new(status, "").retryable, ..self }
    }
}
