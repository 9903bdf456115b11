//! The HTTP transports: Streamable HTTP in both eras, and HTTP+SSE of 2024. No other module uses reqwest.
//!
//! | Module | Job |
//! |---|---|
//! | `server` | Sends each request in the manner of the server's era, which `handshake` settles and `peer` keeps track of |
//! | `modern`, `channel` | One request to a modern server, and the messages of a legacy session |
//! | `link` | One HTTP request, with its credentials, cookies and redirects |
//! | `credentials` | The bearer token: the host's own (`token`), or one from signing in (`oauth`) |
//! | `pools`, `limit` | Connections |

mod authorization;
mod bearer;
mod channel;
mod cookies;
mod credentials;
mod endpoint;
mod failure;
mod handshake;
mod limit;
mod link;
mod modern;
mod oauth;
mod outgoing;
mod peer;
mod pools;
mod proxy;
mod resolver;
mod response;
mod server;
#[cfg(feature = "tls")]
mod tls;
mod token;
mod tracked_body;
mod url;

pub use self::link::Setup;
pub use self::server::HttpServer;
