//! The levels of the host's log, and the log messages that a server sends (the spec's "Logging").

use serde::Deserialize;
use serde_json::value::RawValue;

use super::abridged;
use super::json::{self, JsonString, Loose};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

impl Level {
    /// The least severe of the spec's eight levels that falls under this one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warn => "warning",
            Self::Info => "info",
            Self::Debug => "debug",
        }
    }

    fn named(name: &str) -> Self {
        match name {
            "emergency" | "alert" | "critical" | "error" => Self::Error,
            "warning" => Self::Warn,
            "debug" => Self::Debug,
            _ => Self::Info,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct LogMessage {
    pub level: Level,
    /// The logger's name if there is one, and then the data: a string as it is, and anything else as JSON.
    pub text: String,
}

impl LogMessage {
    /// From the params of `notifications/message`. One that makes no sense is not worth an error.
    pub fn parse(params: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Params<'a> {
            #[serde(borrow)]
            level: Option<Loose<'a>>,
            logger: Option<Loose<'a>>,
            data: &'a RawValue,
        }
        let Params { level, logger, data } = json::deserialize(params).ok()?;
        let data =
            JsonString::of(data.get()).and_then(JsonString::owned_text).unwrap_or_else(|_| data.get().to_owned());
        let text = match logger {
            Some(logger) => format!("{}: {data}", logger.0),
            None => data,
        };
        Some(Self { level: level.map_or(Level::Info, |level| Level::named(&level.0)), text: abridged(text) })
    }
}
