// mcp-listen for C++17. mcp_listen.h has the full contract of everything that is wrapped here.
//
// - What can fail returns Expected<T>. Only reading the value of a failed one throws (or, without exceptions, aborts).
// - An object may be used from many threads at once, but not while it is being moved or destroyed.
// - A string_view lasts as long as the object that gave it. Text passed in ends at its first NUL, as in C.
// - `make header` writes the generated regions, from mcp_listen.h.
#ifndef MCP_LISTEN_HPP
#define MCP_LISTEN_HPP

#include <mcp_listen.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// A program may mix files built both ways. Two namespaces keep the linker from swapping one's code for the other's.
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define MCP_LISTEN_EXCEPTIONS 1
#define MCP_LISTEN_NAMESPACE with_exceptions
#else
#define MCP_LISTEN_EXCEPTIONS 0
#define MCP_LISTEN_NAMESPACE without_exceptions
#endif

namespace mcp {
inline namespace MCP_LISTEN_NAMESPACE {

// ---- Ownership of what the C library hands out ----

namespace detail {

template <auto Free> struct Deleter {
  template <class T> void operator()(T *pointer) const noexcept { Free(pointer); }
};
template <class T, auto Free> using Owned = std::unique_ptr<T, Deleter<Free>>;

template <class Raw, auto Close> class Handle {
public:
  explicit Handle(Raw raw) noexcept : raw_(raw) {}
  Handle(Handle &&other) noexcept : raw_(std::exchange(other.raw_, Raw{})) {}
  Handle &operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() {
    if (raw_.id != 0) Close(raw_);
  }
  Raw get() const noexcept { return raw_; }

private:
  Raw raw_;
};

inline std::string_view view(const char *text) noexcept { return text ? text : ""; }
inline const char *or_null(const std::string &text) noexcept { return text.empty() ? nullptr : text.c_str(); }

inline std::optional<std::uint64_t> stated(std::int64_t count) noexcept {
  return count < 0 ? std::nullopt : std::optional(static_cast<std::uint64_t>(count));
}

inline std::vector<const char *> c_strings(const std::vector<std::string> &strings) {
  std::vector<const char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto &text : strings) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

} // namespace detail

// ---- Errors ----

enum class Errc {
  // BEGIN GENERATED values mcp_status
  /// Time ran out. From mcp_sub_next: the subscription is still open.
  timeout = MCP_TIMEOUT,
  /// The server ended the subscription gracefully.
  closed = MCP_CLOSED,
  /// The stream or the server went away, or too many events were left unconsumed.
  lost = MCP_LOST,
  /// mcp_listen on a pre-2026 server, or no protocol version in common. Retrying never helps.
  unsupported = MCP_UNSUPPORTED,
  /// This side closed the handle or cancelled the call.
  cancelled = MCP_CANCELLED,
  /// The server refused: see rpc_code and http_status.
  rejected = MCP_REJECTED,
  /// HTTP 401, 403 or 407, the token callback gave up, or signing in is needed or has failed.
  unauthorized = MCP_UNAUTHORIZED,
  /// No connection, TLS failed, HTTP 502 to 504, or the command did not start or exited before it answered.
  unreachable = MCP_UNREACHABLE,
  /// The answer was not MCP, or was a redirect that is not followed.
  protocol = MCP_PROTOCOL,
  /// A stated limit was passed, or the process is out of descriptors or threads.
  limit = MCP_LIMIT,
  /// The caller's mistake: a NULL, a bad URL, bad JSON.
  invalid = MCP_INVALID,
  /// A bug in the library, caught.
  internal = MCP_INTERNAL,
  /// The server has no such resource.
  not_found = MCP_NOT_FOUND,
  // END GENERATED
};

/// Why something failed, with the server's own code and words. Copies share one allocation.
class Error : public std::exception {
public:
  /// Takes over `owned`, which is null where the library has only a status to give.
  Error(mcp_status status, mcp_error *owned) noexcept : status_(status), raw_(owned) {}
  explicit Error(const mcp_error &borrowed) noexcept : Error(borrowed.status, mcp_error_retain(&borrowed)) {}
  Error(const Error &other) noexcept
      : Error(other.status_, other.raw_ ? mcp_error_retain(other.raw_.get()) : nullptr) {}
  Error(Error &&) noexcept = default;
  Error &operator=(Error other) noexcept {
    status_ = other.status_;
    raw_ = std::move(other.raw_);
    return *this;
  }

  Errc code() const noexcept { return static_cast<Errc>(status_); }
  const char *what() const noexcept override { return raw_ ? raw_->message : mcp_status_name(status_); }
  /// The JSON-RPC error's code, or 0.
  int rpc_code() const noexcept { return details().rpc_code; }
  /// The HTTP status, or 0.
  int http_status() const noexcept { return details().http_status; }
  std::string_view data_json() const noexcept { return detail::view(details().data_json); }
  /// Whether the cause may pass by itself.
  bool retryable() const noexcept { return details().retryable; }
  /// Zero if the server named no time.
  std::chrono::milliseconds retry_after() const noexcept { return std::chrono::milliseconds(details().retry_after_ms); }
  /// With Errc::unauthorized: Client::sign_in can mend this.
  bool needs_sign_in() const noexcept { return details().needs_sign_in; }
  /// The WWW-Authenticate value of a 401 or a 403.
  std::string_view challenge() const noexcept { return detail::view(details().challenge); }

private:
  mcp_error details() const noexcept { return raw_ ? *raw_ : mcp_error{}; }

  mcp_status status_;
  detail::Owned<mcp_error, mcp_error_free> raw_;
};

/// A value, or the Error in its place. Unlike std::expected, `*` and `->` are checked, as value() is.
template <class T = std::monostate> class [[nodiscard]] Expected {
public:
  Expected(T value) : state_(std::move(value)) {}
  Expected(Error error) : state_(std::move(error)) {}

  explicit operator bool() const noexcept { return state_.index() == 0; }
  /// Only if there is no value.
  const Error &error() const { return std::get<Error>(state_); }

  /// Throws the Error if there is no value. Without exceptions it aborts, so test first.
  T &value() & { return checked(*this); }
  const T &value() const & { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  T &operator*() & { return value(); }
  const T &operator*() const & { return value(); }
  T operator*() && { return std::move(value()); }
  T *operator->() { return &value(); }
  const T *operator->() const { return &value(); }

private:
  template <class Self> static auto &checked(Self &self) {
#if MCP_LISTEN_EXCEPTIONS
    if (!self) throw self.error();
#else
    if (!self) std::abort();
#endif
    return std::get<T>(self.state_);
  }

  std::variant<T, Error> state_;
};

namespace detail {

/// Calls a C function whose last parameter is the error.
template <class Function, class... Args> Expected<> invoke(Function function, Args... args) {
  mcp_error *error = nullptr;
  const mcp_status status = function(args..., &error);
  if (status != MCP_OK) return Error(status, error);
  return std::monostate{};
}

/// Calls a C function whose last parameters are a `Raw` to fill in and the error, and wraps what it gives.
template <class Raw, class Wrap, class... Call>
Expected<std::invoke_result_t<Wrap, Raw>> produce(Wrap wrap, Call... call) {
  Raw out{};
  if (auto done = detail::invoke(call..., &out); !done) return done.error();
  return wrap(out);
}

} // namespace detail

// ---- Time ----

/// Any std::chrono duration, rounded up to milliseconds. A negative one is zero; one beyond 24 days is for ever.
class Duration {
public:
  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> duration) noexcept : ms_(clamped(duration)) {}

  /// As the C library takes a timeout.
  constexpr std::int32_t timeout_ms() const noexcept { return ms_ == INT32_MAX ? MCP_FOREVER : ms_; }
  /// As it takes an option, where 0 would ask for the default.
  constexpr std::int32_t option_ms() const noexcept { return ms_ == 0 ? 1 : ms_; }

private:
  using Exact = std::chrono::duration<double, std::milli>;

  static constexpr std::int32_t clamped(Exact duration) noexcept {
    const Exact bounded = std::clamp(duration, Exact(0), Exact(INT32_MAX));
    return std::chrono::ceil<std::chrono::duration<std::int32_t, std::milli>>(bounded).count();
  }

  std::int32_t ms_;
};

inline constexpr Duration forever{(std::chrono::hours::max)()};

// ---- Results and events ----

/// A resource's contents, a content block, or an entry of a list. What is absent is empty.
struct Item {
  /// The text, or a blob already decoded.
  std::string_view data;
  // BEGIN GENERATED fields mcp_item
  /// Also a resource template's uriTemplate. It is never altered, so it is NULL too if it is not valid Unicode.
  std::string_view uri;
  std::string_view name;
  std::string_view description;
  std::string_view mime_type;
  bool is_text;
  std::string_view title;
  /// A content block's type, such as "text", "image" or "resource_link".
  std::string_view kind;
  /// A prompt message's role.
  std::string_view role;
  /// A tool's inputSchema, or a prompt's arguments.
  std::string_view schema_json;
  /// A tool's outputSchema. The library validates no result against it.
  std::string_view output_schema_json;
  /// The annotation lastModified as the server wrote it, such as "2025-01-12T15:00:58Z".
  std::string_view last_modified;
  /// The size in bytes that a list or a link states for a resource.
  std::optional<std::uint64_t> resource_size;
  /// This and the next three are what a listed tool says of itself, with the spec's defaults, and are false for
  /// any other item. They are hints, worth no more than the server that gives them. It changes nothing. Default
  /// false.
  bool read_only;
  /// It may delete or overwrite. Default true; false if `read_only`.
  bool destructive;
  /// Repeating a call has no further effect. Default false; true if `read_only`.
  bool idempotent;
  /// It may reach outside the server, as a web search does. Default true.
  bool open_world;
  // END GENERATED
};

struct ServerInfo {
  // BEGIN GENERATED fields mcp_server
  std::string_view name;
  std::string_view version;
  /// The protocol revision in use, such as "2026-07-28".
  std::string_view revision;
  std::string_view instructions;
  std::string_view capabilities_json;
  // END GENERATED
};

namespace detail {

inline Item from_raw(const mcp_item &raw) noexcept {
  Item record{};
  record.data = std::string_view(raw.data, raw.size);
  // BEGIN GENERATED from_c mcp_item
  record.uri = view(raw.uri);
  record.name = view(raw.name);
  record.description = view(raw.description);
  record.mime_type = view(raw.mime_type);
  record.is_text = raw.is_text;
  record.title = view(raw.title);
  record.kind = view(raw.kind);
  record.role = view(raw.role);
  record.schema_json = view(raw.schema_json);
  record.output_schema_json = view(raw.output_schema_json);
  record.last_modified = view(raw.last_modified);
  record.resource_size = stated(raw.resource_size);
  record.read_only = raw.read_only;
  record.destructive = raw.destructive;
  record.idempotent = raw.idempotent;
  record.open_world = raw.open_world;
  // END GENERATED
  return record;
}

inline ServerInfo from_raw(const mcp_server &raw) noexcept {
  ServerInfo record{};
  // BEGIN GENERATED from_c mcp_server
  record.name = view(raw.name);
  record.version = view(raw.version);
  record.revision = view(raw.revision);
  record.instructions = view(raw.instructions);
  record.capabilities_json = view(raw.capabilities_json);
  // END GENERATED
  return record;
}

} // namespace detail

/// The answer to a request: a range of Item. Copies share the library's memory, so keeping one costs nothing.
class Result {
public:
  explicit Result(mcp_result *owned) : shared_(std::make_shared<const Shared>(Raw(owned))) {}

  auto begin() const noexcept { return shared_->items.begin(); }
  auto end() const noexcept { return shared_->items.end(); }
  std::size_t size() const noexcept { return shared_->items.size(); }
  const Item &operator[](std::size_t index) const { return shared_->items[index]; }

  /// The first item's data, which for most resources and tools is all there is.
  std::string_view data() const noexcept { return size() == 0 ? std::string_view() : begin()->data; }
  /// Whether a tool ran and reported failure.
  bool is_error() const noexcept { return shared_->raw->is_error; }
  /// A tool's structured result. It is not validated against the tool's schema.
  std::string_view structured_json() const noexcept { return detail::view(shared_->raw->structured_json); }
  /// From Client::complete: how many values there are in all, if the server says.
  std::optional<std::uint64_t> total() const noexcept { return detail::stated(shared_->raw->total); }
  /// From Client::complete: there are more values than these.
  bool has_more() const noexcept { return shared_->raw->has_more; }
  /// All that the server said.
  std::string_view json() const noexcept { return detail::view(mcp_result_json(shared_->raw.get())); }

  /// Present in the answer to Client::server_info.
  std::optional<ServerInfo> server() const noexcept {
    const mcp_server *server = shared_->raw->server;
    return server ? std::optional(detail::from_raw(*server)) : std::nullopt;
  }

private:
  using Raw = detail::Owned<mcp_result, mcp_result_free>;

  struct Shared {
    explicit Shared(Raw owned) : raw(std::move(owned)) {
      items.reserve(raw->count);
      for (std::size_t index = 0; index < raw->count; ++index) items.push_back(detail::from_raw(*raw->items[index]));
    }

    Raw raw;
    std::vector<Item> items;
  };

  std::shared_ptr<const Shared> shared_;
};

/// Later versions may add kinds: ignore those you don't know.
enum class EventKind {
  // BEGIN GENERATED values mcp_event_kind
  tools_list_changed = MCP_EVENT_TOOLS_LIST_CHANGED,
  prompts_list_changed = MCP_EVENT_PROMPTS_LIST_CHANGED,
  resources_list_changed = MCP_EVENT_RESOURCES_LIST_CHANGED,
  resource_updated = MCP_EVENT_RESOURCE_UPDATED,
  /// A watch: connected, and every item has been reported since.
  synced = MCP_EVENT_SYNCED,
  /// A watch: changes may go unseen until the next MCP_EVENT_SYNCED.
  offline = MCP_EVENT_OFFLINE,
  /// A watch with `prefixes`: a resource has left the list, or a read says that it is gone.
  resource_removed = MCP_EVENT_RESOURCE_REMOVED,
  // END GENERATED
};

class Event {
public:
  explicit Event(mcp_event *owned) : raw_(owned) {
    if (raw_->result) result_.emplace(mcp_result_retain(raw_->result));
    if (raw_->error) error_.emplace(*raw_->error);
  }

  EventKind kind() const noexcept { return static_cast<EventKind>(raw_->kind); }
  /// Empty unless a resource was updated or removed.
  std::string_view uri() const noexcept { return detail::view(raw_->uri); }
  /// From a watch: this item, and anything under it, may have changed unseen.
  bool resync() const noexcept { return raw_->resync; }
  /// From a fetching watch: the item's current state. A copy of it outlives the event.
  const std::optional<Result> &result() const noexcept { return result_; }
  /// Why a watch is offline, or why a fetching watch has no result.
  const std::optional<Error> &error() const noexcept { return error_; }

private:
  detail::Owned<mcp_event, mcp_event_free> raw_;
  std::optional<Result> result_;
  std::optional<Error> error_;
};

// ---- Options. What is left zero or empty takes the library's default. ----

/// What to follow. `Filter{{"board://sprint"}}` names one resource.
struct Filter {
  std::vector<std::string> uris{};
  bool tools_list_changed = false;
  bool prompts_list_changed = false;
  bool resources_list_changed = false;
};

/// Cancels the calls whose CallOptions name it, from any thread, before or after they start.
class Cancel {
public:
  void fire() const noexcept { mcp_cancel_fire(handle_.get()); }

private:
  friend class Client;
  detail::Handle<mcp_cancel, mcp_cancel_free> handle_{mcp_cancel_new()};
};

struct Progress {
  double done;
  double total; ///< 0 if the server named none.
  std::string_view message;
};

/// A call has become a task, or its task has changed. The id may give access to the result, so keep it like a secret.
struct TaskStatus {
  std::string_view id;
  std::string_view status; ///< "working", "input_required", "completed", "failed" or "cancelled".
  std::string_view message;
};

struct CallOptions {
  std::optional<Duration> timeout{};
  bool bypass_cache = false;
  const Cancel *cancel = nullptr;
  /// A blocking call runs it on the calling thread, an async one as ClientOptions::callbacks says.
  std::function<void(const Progress &)> on_progress{};
  /// Lets the server make a task of a tool call, and runs as on_progress does. Once it has run, only `cancel` cancels
  /// the task: after a timeout or a close, Client::wait_for_task takes it up again.
  std::function<void(const TaskStatus &)> on_task{};
  /// Any number by which you know this call. Reply::tag gives it for the call's requests for input.
  std::uint64_t tag = 0;
};

struct WatchOptions {
  // BEGIN GENERATED options mcp_watch_options
  /// Each event carries the item's current state. No read starts while 64 events, or 32 MiB, wait.
  bool fetch{};
  /// With `fetch`: no event for contents that are as last delivered, not even on a reconnection.
  bool skip_unchanged{};
  /// Make no read that nothing asked for: poll nothing, and verify nothing. An item whose changes the server does
  /// not announce then gets its resync events and no others.
  bool no_polling{};
  /// Default 2000 ms. A client makes at most 50 polls a second, so many items take longer to go round.
  std::optional<Duration> poll_interval{};
  /// The first pause after a failure. It doubles, and resets once a connection has lasted 10 s. Default 250 ms.
  std::optional<Duration> min_backoff{};
  /// The longest pause, unless the server's Retry-After asks for more. Default 30000 ms.
  std::optional<Duration> max_backoff{};
  /// Also follow each listed resource whose URI starts with one of these, as resources come and go. "" is all. At
  /// most 1024.
  std::vector<std::string> prefixes{};
  /// A resource that the list of resources gives a larger size is not read, and with `fetch` its event has
  /// MCP_LIMIT. Default: no limit.
  std::uint64_t max_fetch_bytes{};
  // END GENERATED
};

/// What Completion::name is.
enum class Ref {
  // BEGIN GENERATED values mcp_ref
  /// A prompt's name.
  prompt = MCP_REF_PROMPT,
  /// A resource template, such as "file:///{path}".
  resource_template = MCP_REF_TEMPLATE,
  // END GENERATED
};

/// Asks for values of a prompt's argument or a template's variable.
struct Completion {
  Ref ref{};
  std::string name{}, argument{};
  std::string value{};          ///< What has been typed so far.
  std::string arguments_json{}; ///< An object of strings: the other arguments that are settled.
};

/// Where a client's callbacks run. on_token and on_input always run on library threads.
enum class Callbacks {
  // BEGIN GENERATED values mcp_callbacks
  /// On threads of the library's. They may block: others then get more threads, up to 512.
  threads = MCP_CALLBACKS_THREADS,
  /// On the host's thread: inside mcp_client_poll, and last calls inside a close.
  pump = MCP_CALLBACKS_PUMP,
  /// On the I/O thread, for bindings that only pass things on. A call that would wait gives MCP_INVALID there.
  io_thread = MCP_CALLBACKS_INLINE,
  // END GENERATED
};

enum class LogLevel {
  // BEGIN GENERATED values mcp_log_level
  error = MCP_LOG_ERROR,
  warn = MCP_LOG_WARN,
  /// Includes the server's stderr, line by line, as "stderr: TEXT".
  info = MCP_LOG_INFO,
  debug = MCP_LOG_DEBUG,
  // END GENERATED
};

using NamedValues = std::vector<std::pair<std::string, std::string>>;

enum class Grant {
  // BEGIN GENERATED values mcp_oauth_grant
  /// mcp_sign_in gives a URL for the user's browser, and catches the redirect.
  code = MCP_GRANT_CODE,
  /// mcp_sign_in gives a URL and a code, which the user enters on any machine.
  device = MCP_GRANT_DEVICE,
  /// For a service, with client_secret or private_key_pem. Requests get a token by themselves, and nothing is
  /// stored.
  client_credentials = MCP_GRANT_CLIENT_CREDENTIALS,
  // END GENERATED
};

struct OAuthOptions {
  // BEGIN GENERATED options mcp_oauth_options
  /// Where grants are kept, one file for each server. Default: the user's folder for such state, apart for each
  /// host `name`, and without a name for each executable.
  std::string store_dir{};
  /// At least 16 random bytes that encrypt the store, such as the host keeps in the system's keychain.
  std::vector<std::uint8_t> store_key{};
  /// A client that was registered beforehand. Default: client_metadata_url, or else dynamic registration.
  std::string client_id{};
  std::string client_secret{};
  /// In place of a secret: the text of a P-256, P-384, Ed25519 or RSA key, which signs a JWT (`private_key_jwt`).
  std::string private_key_pem{};
  /// That JWT's `kid`.
  std::string private_key_id{};
  /// The https URL of the program's client metadata document. It is used where the authorization server takes
  /// those.
  std::string client_metadata_url{};
  /// The only authorization server to use. Set it with a secret or a key. Default: the one that the server names.
  std::string issuer{};
  /// The issuer that the metadata of `issuer` gives, if that is another, as with Entra for many tenants.
  std::string metadata_issuer{};
  /// Default "http://127.0.0.1/callback". On loopback, a free port is added if it has none. An https URI is not
  /// listened on: the host passes the redirect to mcp_sign_in_redirect.
  std::string redirect_uri{};
  /// With spaces between them. Default: what the server asks for.
  std::string scopes{};
  /// The `resource` parameter, or "" to send none. Default: what the server publishes.
  std::optional<std::string> resource{};
  /// Added to the authorization and token requests, such as Auth0's `audience`.
  NamedValues params{};
  Grant grant{};
  /// Keep the grant in this client's memory only.
  bool no_store{};
  /// Use PKCE with S256 although the authorization server does not advertise it. Entra needs this.
  bool assume_pkce{};
  /// Let the server's metadata lead to private and loopback addresses that the server itself is not on.
  bool allow_private_addresses{};
  // END GENERATED
};

/// Where the user signs in. Open the URL in a browser, or show it.
struct SignInPrompt {
  std::string_view url;
  std::string_view user_code; ///< With Grant::device, the user needs to see it.
};

class Reply;

struct ClientOptions {
  // BEGIN GENERATED options mcp_client_options
  Callbacks callbacks{};
  /// The host's name, as told to the server. Default "mcp-listen".
  std::string name{};
  /// The host's version, as told to the server.
  std::string version{};
  /// Pins the protocol revision, such as "2025-03-26". By default the library finds it out.
  std::string revision{};
  /// How far a subscription's consumer may fall behind. Default 1024.
  std::size_t max_pending_events{};
  /// The longest message from the server, and the longest list. Default 256 MiB.
  std::size_t max_message_bytes{};
  /// Reads and lists are cached for the `ttlMs` that the server gives them, within this size. Default 32 MiB.
  std::size_t max_cache_bytes{};
  bool no_cache{};
  /// HTTP: sent with every request, and never to another origin. The protocol's own headers take precedence.
  NamedValues headers{};
  /// HTTPS: PEM certificates to trust beside the OS's store. This file and the next two are read on opening.
  std::string ca_file{};
  /// HTTPS: a PEM client certificate, with its chain.
  std::string cert_file{};
  /// HTTPS: its PEM key. Default: the key is in cert_file.
  std::string key_file{};
  /// HTTP: a proxy's URL, or "" for none. Default: the environment's, except for a server on loopback.
  std::optional<std::string> proxy{};
  /// stdio: added to the command's environment.
  NamedValues env{};
  /// stdio: pass on the host's whole environment, and not only a few variables such as PATH and HOME.
  bool inherit_env{};
  /// stdio: the command's working directory. Default: the host's.
  std::string cwd{};
  LogLevel log_level{LogLevel::info};
  /// Config files: the project that the user works in. It is ${workspaceFolder}, and where a command runs.
  /// Default: the project that the file is in. A user's own file, such as ~/.cursor/mcp.json, is in none.
  std::string workspace_folder{};
  /// Config files: the values of ${input:NAME}. They take precedence over the file's defaults.
  NamedValues config_inputs{};
  /// HTTP: how to sign in. `on_token` and an Authorization header take precedence over signing in.
  OAuthOptions oauth{};
  // END GENERATED

  std::function<void(LogLevel, std::string_view line)> on_log{};
  /// Asked before the first request, with no challenge, and after a 401, with its WWW-Authenticate value.
  std::function<void(std::optional<std::string_view> challenge, Reply)> on_token{};
  /// A request for input, such as "elicitation/create".
  std::function<void(std::string_view method, std::string_view params_json, Reply)> on_input{};
  /// The client's capabilities and extensions. By default, on_input serves elicitation.
  std::string capabilities_json{};
  /// Gets whatever any callback of this client throws, on that callback's thread. Unset, the exception is dropped.
  /// Either way, later callbacks still run.
  std::function<void(std::exception_ptr)> on_exception{};
  /// The client's very last callback.
  std::function<void()> on_close{};
};

// ---- Callbacks ----

namespace detail {

/// Runs the user's callbacks so that nothing unwinds into the library.
class Guard {
public:
  explicit Guard(std::function<void(std::exception_ptr)> on_exception)
      : on_exception_(std::make_shared<const decltype(on_exception)>(std::move(on_exception))) {}

  template <class Body> void operator()(Body body) const noexcept {
#if MCP_LISTEN_EXCEPTIONS
    try {
      body();
    } catch (...) {
      try {
        if (*on_exception_) (*on_exception_)(std::current_exception());
      } catch (...) { // The handler itself threw, and nobody is left to tell.
      }
    }
#else
    body();
#endif
  }

private:
  std::shared_ptr<const std::function<void(std::exception_ptr)>> on_exception_;
};

/// What a callback's `user` points at.
template <class State> struct Guarded {
  Guard guard;
  State state;

  template <class Body> static void run(void *user, Body body) noexcept {
    auto &self = *static_cast<Guarded *>(user);
    self.guard([&] { body(self.state); });
  }
  static void destroy(void *user) noexcept { delete static_cast<Guarded *>(user); }
};

/// Gives `state` to `start` as a `user` pointer. If that succeeds the last callback destroys it, else it ends here.
template <class State, class Start> auto lend(const Guard &guard, State state, Start start) {
  std::unique_ptr<Guarded<State>> owner(new Guarded<State>{guard, std::move(state)});
  auto started = start(owner.get());
  if (started) static_cast<void>(owner.release());
  return started;
}

} // namespace detail

/// An answer that a request waits for. Give it at any time, from any thread. Destroying it unanswered fails the
/// request.
class Reply {
public:
  explicit Reply(mcp_reply owned, detail::Guard guard = detail::Guard(nullptr))
      : guard_(std::move(guard)), handle_(owned), tag_(mcp_reply_tag(owned)) {}

  /// The token (empty: go on without one), or the input as a JSON object.
  Expected<> send(const std::string &text) const { return detail::invoke(mcp_reply_send, handle_.get(), text.c_str()); }
  Expected<> fail(const std::string &reason) const {
    return detail::invoke(mcp_reply_fail, handle_.get(), reason.c_str());
  }

  /// The CallOptions::tag of the call that asks. 0 for a token, a watch's read, or an older server's untraced request.
  std::uint64_t tag() const noexcept { return tag_; }

  /// Calls `close_form()` if the question is withdrawn: its call has ended or been cancelled, or the server no longer
  /// asks. It runs as ClientOptions::callbacks says. If the question has ended already, this gives Errc::cancelled.
  template <class Function> Expected<> on_withdrawn(Function close_form) const {
    const mcp_reply_end_fn on_end = [](void *user, bool withdrawn) {
      if (withdrawn) detail::Guarded<Function>::run(user, [](Function &function) { function(); });
      detail::Guarded<Function>::destroy(user);
    };
    return detail::lend(guard_, std::move(close_form),
                        [&](void *user) { return detail::invoke(mcp_reply_on_end, handle_.get(), on_end, user); });
  }

private:
  static void abandon(mcp_reply reply) noexcept {
    mcp_reply_fail(reply, "the reply was destroyed unanswered", nullptr);
  }

  detail::Guard guard_;
  detail::Handle<mcp_reply, abandon> handle_;
  std::uint64_t tag_;
};

// ---- Between the options above and the C library's ----

namespace detail {

/// Holds the arrays that one call's arguments point to.
class Arena {
public:
  template <class T> const T *keep(std::vector<T> values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    arrays_.push_back(kept);
    return kept->data();
  }

private:
  std::vector<std::shared_ptr<void>> arrays_;
};

template <class Pair> std::vector<Pair> c_pairs(const NamedValues &values) {
  std::vector<Pair> pairs;
  pairs.reserve(values.size());
  for (const auto &[name, value] : values) pairs.push_back({name.c_str(), value.c_str()});
  return pairs;
}

/// Calls `use` with the C form of `filter`.
template <class Use> auto with_raw(const Filter &filter, Use use) {
  const auto uris = c_strings(filter.uris);
  mcp_filter raw{};
  raw.tools_list_changed = filter.tools_list_changed;
  raw.prompts_list_changed = filter.prompts_list_changed;
  raw.resources_list_changed = filter.resources_list_changed;
  raw.uris = uris.data();
  raw.uri_count = filter.uris.size();
  return use(&raw);
}

inline Filter adopt_filter(mcp_filter *owned) {
  const Owned<mcp_filter, mcp_filter_free> raw(owned);
  return {std::vector<std::string>(raw->uris, raw->uris + raw->uri_count), raw->tools_list_changed,
          raw->prompts_list_changed, raw->resources_list_changed};
}

inline Result adopt_result(mcp_result *owned) { return Result(owned); }

inline mcp_watch_options to_raw(const WatchOptions &options, Arena &arena) {
  // BEGIN GENERATED to_c mcp_watch_options
  mcp_watch_options raw{};
  raw.size = sizeof raw;
  raw.fetch = options.fetch;
  raw.skip_unchanged = options.skip_unchanged;
  raw.no_polling = options.no_polling;
  raw.poll_interval_ms = options.poll_interval ? options.poll_interval->option_ms() : 0;
  raw.min_backoff_ms = options.min_backoff ? options.min_backoff->option_ms() : 0;
  raw.max_backoff_ms = options.max_backoff ? options.max_backoff->option_ms() : 0;
  raw.prefixes = arena.keep(c_strings(options.prefixes));
  raw.prefix_count = options.prefixes.size();
  raw.max_fetch_bytes = options.max_fetch_bytes;
  // END GENERATED
  return raw;
}

inline mcp_oauth_options to_raw(const OAuthOptions &options, Arena &arena) {
  // BEGIN GENERATED to_c mcp_oauth_options
  mcp_oauth_options raw{};
  raw.size = sizeof raw;
  raw.store_dir = or_null(options.store_dir);
  raw.store_key = options.store_key.empty() ? nullptr : options.store_key.data();
  raw.store_key_size = options.store_key.size();
  raw.client_id = or_null(options.client_id);
  raw.client_secret = or_null(options.client_secret);
  raw.private_key_pem = or_null(options.private_key_pem);
  raw.private_key_id = or_null(options.private_key_id);
  raw.client_metadata_url = or_null(options.client_metadata_url);
  raw.issuer = or_null(options.issuer);
  raw.metadata_issuer = or_null(options.metadata_issuer);
  raw.redirect_uri = or_null(options.redirect_uri);
  raw.scopes = or_null(options.scopes);
  raw.resource = options.resource ? options.resource->c_str() : nullptr;
  raw.params = arena.keep(c_pairs<mcp_oauth_param>(options.params));
  raw.param_count = options.params.size();
  raw.grant = static_cast<mcp_oauth_grant>(options.grant);
  raw.no_store = options.no_store;
  raw.assume_pkce = options.assume_pkce;
  raw.allow_private_addresses = options.allow_private_addresses;
  // END GENERATED
  return raw;
}

inline mcp_client_options to_raw(const ClientOptions &options, Arena &arena) {
  // BEGIN GENERATED to_c mcp_client_options
  mcp_client_options raw{};
  raw.size = sizeof raw;
  raw.callbacks = static_cast<mcp_callbacks>(options.callbacks);
  raw.headers = arena.keep(c_pairs<mcp_header>(options.headers));
  raw.header_count = options.headers.size();
  raw.max_pending_events = options.max_pending_events;
  raw.max_message_bytes = options.max_message_bytes;
  raw.max_cache_bytes = options.max_cache_bytes;
  raw.no_cache = options.no_cache;
  raw.inherit_env = options.inherit_env;
  raw.log_level = static_cast<mcp_log_level>(options.log_level);
  raw.name = or_null(options.name);
  raw.version = or_null(options.version);
  raw.revision = or_null(options.revision);
  raw.env = arena.keep(c_pairs<mcp_env_var>(options.env));
  raw.env_count = options.env.size();
  raw.cwd = or_null(options.cwd);
  raw.ca_file = or_null(options.ca_file);
  raw.cert_file = or_null(options.cert_file);
  raw.key_file = or_null(options.key_file);
  raw.proxy = options.proxy ? options.proxy->c_str() : nullptr;
  raw.capabilities_json = or_null(options.capabilities_json);
  raw.workspace_folder = or_null(options.workspace_folder);
  raw.config_inputs = arena.keep(c_pairs<mcp_env_var>(options.config_inputs));
  raw.config_input_count = options.config_inputs.size();
  raw.oauth = arena.keep(std::vector{to_raw(options.oauth, arena)});
  // END GENERATED
  return raw;
}

inline void set_callbacks(mcp_client_options &raw, Guarded<ClientOptions> *owner) noexcept {
  using User = Guarded<ClientOptions>;
  raw.user = owner;
  if (owner->state.on_log) {
    raw.on_log = [](void *user, mcp_log_level level, const char *line) {
      User::run(user, [&](auto &options) { options.on_log(static_cast<LogLevel>(level), line); });
    };
  }
  if (owner->state.on_token) {
    raw.on_token = [](void *user, const char *challenge, mcp_reply reply) {
      const auto given = challenge ? std::optional<std::string_view>(challenge) : std::nullopt;
      const Guard &guard = static_cast<User *>(user)->guard;
      User::run(user, [&](auto &options) { options.on_token(given, Reply(reply, guard)); });
    };
  }
  if (owner->state.on_input) {
    raw.on_input = [](void *user, const char *method, const char *params_json, mcp_reply reply) {
      const Guard &guard = static_cast<User *>(user)->guard;
      User::run(user, [&](auto &options) { options.on_input(method, view(params_json), Reply(reply, guard)); });
    };
  }
  raw.on_close = [](void *user) {
    User::run(user, [](auto &options) {
      if (options.on_close) options.on_close();
    });
    User::destroy(user);
  };
}

} // namespace detail

// ---- Subscriptions ----

/// A stream of events. Destroying it unsubscribes.
class Subscription {
public:
  struct Sentinel {};

  /// Waits for each event. A graceful end just stops the loop; any other ending is its last element, as an Error.
  class Iterator {
  public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Expected<Event>;
    using difference_type = std::ptrdiff_t;
    using pointer = value_type *;
    using reference = value_type &;

    explicit Iterator(const Subscription &subscription) : subscription_(&subscription) { read(); }

    reference operator*() const { return *current_; }
    Iterator &operator++() {
      const bool was_ending = !*current_;
      current_.reset();
      if (!was_ending) read();
      return *this;
    }
    bool operator==(Sentinel) const noexcept { return !current_; }
    bool operator!=(Sentinel end) const noexcept { return !(*this == end); }

  private:
    void read() {
      auto next = subscription_->next();
      if (next || next.error().code() != Errc::closed) current_.emplace(std::move(next));
    }

    const Subscription *subscription_;
    mutable std::optional<value_type> current_;
  };

  Subscription(Subscription &&) noexcept = default;
  Subscription &operator=(Subscription &&) noexcept = default;
  ~Subscription() { stop_waking(handle()); }

  Iterator begin() const { return Iterator(*this); }
  Sentinel end() const noexcept { return {}; }

  /// The next event, Errc::timeout, or, after every event that came before it, the ending. Zero does not wait.
  Expected<Event> next(Duration timeout = forever) const {
    const auto adopt = [](mcp_event *event) { return Event(event); };
    return detail::produce<mcp_event *>(adopt, mcp_sub_next, handle(), timeout.timeout_ms());
  }

  /// Calls `on_event(Event)` for each event, one at a time, and at last `on_end(std::optional<Error>)`, with nothing
  /// for a graceful end. If on_event returns false, neither is called again and the subscription stays open.
  template <class OnEvent, class OnEnd> Expected<> for_each_async(OnEvent on_event, OnEnd on_end) const {
    using Consumer = std::pair<OnEvent, OnEnd>;
    return detail::lend(guard_, Consumer(std::move(on_event), std::move(on_end)),
                        [&](void *user) { return detail::invoke(mcp_sub_next_cb, handle(), deliver<Consumer>, user); });
  }

  /// For a scheduler of your own: `wake` is called, on any thread, whenever next(0s) may newly have something to say.
  /// It consumes nothing, and must neither wait nor use this subscription. Set it from one thread at a time.
  Expected<> on_wake(std::function<void()> wake) {
    auto waker = std::make_unique<Waker>(Waker{guard_, std::move(wake)});
    const mcp_wake_fn call = [](void *user) { Waker::run(user, [](auto &function) { function(); }); };
    auto set = detail::invoke(mcp_sub_set_wake, handle(), waker->state ? call : nullptr, waker.get());
    if (set) waker_ = std::move(waker);
    return set;
  }

  /// Unsubscribes now. Whatever waits on it, in any thread, gets Errc::cancelled. Outside a callback, it returns only
  /// after the last callback has.
  void close() const noexcept { mcp_sub_close(handle()); }

  /// What the server agreed to send. For a watch: what is pushed right now.
  Expected<Filter> honored() const {
    return detail::produce<mcp_filter *>(detail::adopt_filter, mcp_sub_honored, handle());
  }
  /// The id that the server stamps on this stream's messages, for reading its logs. 0 for a watch.
  std::uint64_t subscription_id() const noexcept { return mcp_sub_subscription_id(handle()); }

protected:
  Subscription(mcp_sub owned, detail::Guard guard) noexcept : guard_(std::move(guard)), handle_(owned) {}
  mcp_sub handle() const noexcept { return handle_.get(); }

private:
  friend class Client;
  using Waker = detail::Guarded<std::function<void()>>;

  /// Unlike a close, this waits for a running wake even inside a callback, so the Waker may be freed after it.
  static void stop_waking(mcp_sub sub) noexcept { mcp_sub_set_wake(sub, nullptr, nullptr, nullptr); }
  static void release(mcp_sub sub) noexcept {
    stop_waking(sub);
    mcp_sub_close(sub);
  }

  template <class Consumer>
  static bool deliver(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) noexcept {
    bool wants_more = status == MCP_OK;
    detail::Guarded<Consumer>::run(user, [&](Consumer &consumer) {
      auto &[on_event, on_end] = consumer;
      if (status != MCP_OK) {
        on_end(status == MCP_CLOSED ? std::nullopt : std::optional<Error>(*error));
      } else if constexpr (std::is_void_v<std::invoke_result_t<typename Consumer::first_type &, Event>>) {
        on_event(Event(mcp_event_retain(event)));
      } else {
        wants_more = on_event(Event(mcp_event_retain(event)));
      }
    });
    if (!wants_more) detail::Guarded<Consumer>::destroy(user);
    return wants_more;
  }

  detail::Guard guard_;
  detail::Handle<mcp_sub, release> handle_;
  std::unique_ptr<Waker> waker_; // After the handle, so that an assignment releases before it frees.
};

/// For a loading bar. A collection's resources count once its list has come, so wait for `synced` and not for zero.
struct WatchCounts {
  std::size_t items;   ///< That the watch follows.
  std::size_t pending; ///< Whose resync event is still to be taken.
  std::size_t failing; ///< Whose last read failed.
};

/// A subscription that heals: each connection gives one resync event per item and then `synced`; each loss, `offline`.
class Watch : public Subscription {
public:
  /// Neither waits, nor leaves a gap for the other items.
  Expected<> add(const Filter &items) const { return change(mcp_watch_add, items); }
  Expected<> remove(const Filter &items) const { return change(mcp_watch_remove, items); }

  /// The items that the server cannot push, and that are therefore polled.
  Expected<Filter> polled() const {
    return detail::produce<mcp_filter *>(detail::adopt_filter, mcp_watch_polled, handle());
  }

  Expected<WatchCounts> counts() const {
    WatchCounts counts{};
    const auto done = detail::invoke(mcp_watch_counts, handle(), &counts.items, &counts.pending, &counts.failing);
    return done ? Expected<WatchCounts>(counts) : done.error();
  }

private:
  friend class Client;
  Watch(mcp_sub owned, detail::Guard guard) noexcept : Subscription(owned, std::move(guard)) {}

  template <class Function> Expected<> change(Function function, const Filter &items) const {
    return detail::with_raw(items, [&](const mcp_filter *raw) { return detail::invoke(function, handle(), raw); });
  }
};

// ---- Clients ----

/// One server. Opening connects to nothing. Destroying it closes its subscriptions and cancels its calls.
class Client {
public:
  static Expected<Client> http(const std::string &url, ClientOptions options = {}) {
    return open(std::move(options), mcp_client_open_http, url.c_str());
  }
  static Expected<Client> stdio(const std::vector<std::string> &command, ClientOptions options = {}) {
    return open(std::move(options), mcp_client_open_stdio, detail::c_strings(command).data());
  }
  /// From the config file of Claude, Cursor, VS Code or the like. `server` may be empty if it names only one.
  static Expected<Client> from_config(const std::string &path, const std::string &server, ClientOptions options = {}) {
    return open(std::move(options), mcp_client_open_config, path.c_str(), detail::or_null(server));
  }

  /// Returns once the server has acknowledged: no change after that is missed. The options bound only that wait.
  Expected<Subscription> listen(const Filter &filter, const CallOptions &options = {}) const {
    const auto adopt = [this](mcp_sub sub) { return Subscription(sub, guard_); };
    return detail::with_raw(filter,
                            [&](const mcp_filter *raw) { return wait<mcp_sub>(adopt, options, mcp_listen, raw); });
  }

  /// Returns at once, even while the server is down.
  Expected<Watch> watch(const Filter &filter, const WatchOptions &options = {}) const {
    const auto adopt = [this](mcp_sub sub) { return Watch(sub, guard_); };
    detail::Arena arena;
    const mcp_watch_options raw_options = detail::to_raw(options, arena);
    return detail::with_raw(filter, [&](const mcp_filter *raw) {
      return detail::produce<mcp_sub>(adopt, mcp_watch, handle(), raw, &raw_options);
    });
  }

  // Requests that wait. JSON arguments may be empty. A list has all its pages.

  Expected<Result> read_resource(const std::string &uri, const CallOptions &options = {}) const {
    return ask(options, mcp_read_resource, uri.c_str());
  }
  Expected<Result> call_tool(const std::string &name, const std::string &arguments_json = {},
                             const CallOptions &options = {}) const {
    return ask(options, mcp_call_tool, name.c_str(), detail::or_null(arguments_json));
  }
  Expected<Result> get_prompt(const std::string &name, const std::string &arguments_json = {},
                              const CallOptions &options = {}) const {
    return ask(options, mcp_get_prompt, name.c_str(), detail::or_null(arguments_json));
  }
  Expected<Result> request(const std::string &method, const std::string &params_json = {},
                           const CallOptions &options = {}) const {
    return ask(options, mcp_request, method.c_str(), detail::or_null(params_json));
  }
  Expected<Result> list_tools(const CallOptions &options = {}) const { return ask(options, mcp_list_tools); }
  Expected<Result> list_prompts(const CallOptions &options = {}) const { return ask(options, mcp_list_prompts); }
  Expected<Result> list_resources(const CallOptions &options = {}) const { return ask(options, mcp_list_resources); }
  Expected<Result> list_resource_templates(const CallOptions &options = {}) const {
    return ask(options, mcp_list_resource_templates);
  }
  Expected<Result> server_info(const CallOptions &options = {}) const { return ask(options, mcp_server_info); }
  /// One item for each value.
  Expected<Result> complete(const Completion &asked, const CallOptions &options = {}) const {
    return ask(options, mcp_complete, static_cast<mcp_ref>(asked.ref), asked.name.c_str(), asked.argument.c_str(),
               asked.value.c_str(), detail::or_null(asked.arguments_json));
  }
  /// Follows a task whose id CallOptions::on_task has given, to the result that call_tool would have had.
  Expected<Result> wait_for_task(const std::string &id, const CallOptions &options = {}) const {
    return ask(options, mcp_task_wait, id.c_str());
  }

  // Their twins never wait. If one starts, `done` is called exactly once, later, with what the waiting form would have
  // returned; otherwise never.

  template <class Done> Expected<> listen_async(const Filter &filter, Done done, CallOptions options = {}) const {
    const auto adopt = [guard = guard_](const mcp_sub *sub) { return Subscription(*sub, guard); };
    return detail::with_raw(filter, [&](const mcp_filter *raw) {
      return start<mcp_sub>(adopt, std::move(done), std::move(options), mcp_listen_cb, raw);
    });
  }
  template <class Done>
  Expected<> read_resource_async(const std::string &uri, Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_read_resource_cb, uri.c_str());
  }
  template <class Done>
  Expected<> call_tool_async(const std::string &name, const std::string &arguments_json, Done done,
                             CallOptions options = {}) const {
    return ask_async(done, options, mcp_call_tool_cb, name.c_str(), detail::or_null(arguments_json));
  }
  template <class Done>
  Expected<> get_prompt_async(const std::string &name, const std::string &arguments_json, Done done,
                              CallOptions options = {}) const {
    return ask_async(done, options, mcp_get_prompt_cb, name.c_str(), detail::or_null(arguments_json));
  }
  template <class Done>
  Expected<> request_async(const std::string &method, const std::string &params_json, Done done,
                           CallOptions options = {}) const {
    return ask_async(done, options, mcp_request_cb, method.c_str(), detail::or_null(params_json));
  }
  template <class Done> Expected<> list_tools_async(Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_list_tools_cb);
  }
  template <class Done> Expected<> list_prompts_async(Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_list_prompts_cb);
  }
  template <class Done> Expected<> list_resources_async(Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_list_resources_cb);
  }
  template <class Done> Expected<> list_resource_templates_async(Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_list_resource_templates_cb);
  }
  template <class Done> Expected<> server_info_async(Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_server_info_cb);
  }
  template <class Done> Expected<> complete_async(const Completion &asked, Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_complete_cb, static_cast<mcp_ref>(asked.ref), asked.name.c_str(),
                     asked.argument.c_str(), asked.value.c_str(), detail::or_null(asked.arguments_json));
  }
  template <class Done>
  Expected<> wait_for_task_async(const std::string &id, Done done, CallOptions options = {}) const {
    return ask_async(done, options, mcp_task_wait_cb, id.c_str());
  }

  // Signing in, with ClientOptions::oauth. A twin's `done` gets an Expected<>.

  /// Signs the user in and keeps the grant. `on_prompt(SignInPrompt)` runs as CallOptions::on_progress does, and not at
  /// all if there is nothing to do. The default timeout is 5 minutes.
  template <class OnPrompt> Expected<> sign_in(OnPrompt on_prompt, const CallOptions &options = {}) const {
    using Call = AccountCall<OnPrompt, std::monostate>;
    detail::Guarded<Call> call{guard_, {options, std::move(on_prompt), {}}};
    const mcp_call_options raw = to_raw(&call);
    return detail::invoke(mcp_sign_in, handle(), Call::prompt, &call, &raw);
  }
  template <class OnPrompt, class Done>
  Expected<> sign_in_async(OnPrompt on_prompt, Done done, CallOptions options = {}) const {
    using Call = AccountCall<OnPrompt, Done>;
    return detail::lend(guard_, Call{std::move(options), std::move(on_prompt), std::move(done)}, [&](auto *call) {
      const mcp_call_options raw = to_raw(call);
      return detail::invoke(mcp_sign_in_cb, handle(), Call::prompt, &raw, Call::finish, call);
    });
  }
  /// Gives a waiting sign-in the URL at which the browser has ended up, where that could not reach this machine.
  Expected<> sign_in_redirect(const std::string &url) const {
    return detail::invoke(mcp_sign_in_redirect, handle(), url.c_str());
  }

  /// Deletes the stored grant, and revokes it if the authorization server offers that.
  Expected<> sign_out(const CallOptions &options = {}) const {
    detail::Guarded<WaitingCall> call{guard_, {options}};
    const mcp_call_options raw = to_raw(&call);
    return detail::invoke(mcp_sign_out, handle(), &raw);
  }
  template <class Done> Expected<> sign_out_async(Done done, CallOptions options = {}) const {
    using Call = AccountCall<std::monostate, Done>;
    return detail::lend(guard_, Call{std::move(options), {}, std::move(done)}, [&](auto *call) {
      const mcp_call_options raw = to_raw(call);
      return detail::invoke(mcp_sign_out_cb, handle(), &raw, Call::finish, call);
    });
  }

  /// For tokens of your own: later requests carry this one. If it is empty, the next request asks on_token again.
  Expected<> set_token(const std::string &token) const {
    return detail::invoke(mcp_client_set_token, handle(), detail::or_null(token));
  }

  // Your own loop, with Callbacks::pump. Poll, close and destroy on one thread.

  /// Runs the callbacks that are due, at most `max_callbacks` unless that is 0, and says whether there were any.
  Expected<bool> poll(Duration timeout = std::chrono::seconds(0), std::size_t max_callbacks = 0) const {
    return ran_any(detail::invoke(mcp_client_poll, handle(), timeout.timeout_ms(), max_callbacks));
  }
  /// Like poll(0s), but stops once `budget` is spent. No callback is cut short, and if any is due at least one runs.
  Expected<bool> poll_within(std::chrono::duration<double, std::micro> budget, std::size_t max_callbacks = 0) const {
    const auto budget_us =
        static_cast<std::int32_t>(budget.count() > 0 ? (std::min<double>)(budget.count(), INT32_MAX) : 0);
    return ran_any(detail::invoke(mcp_client_poll_budget, handle(), budget_us, max_callbacks));
  }
  /// Readable while a callback is due; a SOCKET on Windows. Never read or close it, and stop using it before closing.
  std::intptr_t fd() const noexcept { return mcp_client_fd(handle()); }

  /// Says that the network is back: every watch that is backing off tries at once.
  void retry_now() const noexcept { mcp_client_retry_now(handle()); }
  /// What the destructor does, now. Calls that wait in other threads get Errc::cancelled.
  void close() const noexcept { mcp_client_close(handle()); }

private:
  Client(mcp_client owned, detail::Guard guard) noexcept : guard_(std::move(guard)), handle_(owned) {}
  mcp_client handle() const noexcept { return handle_.get(); }

  template <class... Call> static Expected<Client> open(ClientOptions options, Call... call) {
    const detail::Guard guard(std::move(options.on_exception));
    const auto adopt = [&](mcp_client client) { return Client(client, guard); };
    return detail::lend(guard, std::move(options), [&](auto *owner) {
      detail::Arena arena;
      mcp_client_options raw = detail::to_raw(owner->state, arena);
      detail::set_callbacks(raw, owner);
      return detail::produce<mcp_client>(adopt, call..., &raw);
    });
  }

  static Expected<bool> ran_any(const Expected<> &polled) {
    if (!polled && polled.error().code() != Errc::timeout) return polled.error();
    return static_cast<bool>(polled);
  }

  struct WaitingCall {
    const CallOptions &options;
  };

  /// Signing in or out. What a call does not have is a std::monostate.
  template <class OnPrompt, class Done> struct AccountCall {
    using User = detail::Guarded<AccountCall>;

    CallOptions options;
    OnPrompt on_prompt;
    Done done;

    static void prompt(void *user, const char *url, const char *user_code) noexcept {
      User::run(user, [&](AccountCall &call) { call.on_prompt(SignInPrompt{url, detail::view(user_code)}); });
    }
    static void finish(void *user, mcp_status, const mcp_error *error) noexcept {
      User::run(user, [&](AccountCall &call) { call.done(error ? Expected<>(Error(*error)) : std::monostate{}); });
      User::destroy(user);
    }
  };

  /// `Call` is anything with CallOptions named `options`.
  template <class Call> static mcp_call_options to_raw(detail::Guarded<Call> *call) noexcept {
    const CallOptions &options = call->state.options;
    mcp_call_options raw{};
    raw.size = sizeof raw;
    if (const auto &timeout = options.timeout) {
      raw.timeout_ms = timeout->timeout_ms() == MCP_FOREVER ? MCP_FOREVER : timeout->option_ms();
    }
    raw.bypass_cache = options.bypass_cache;
    if (options.cancel) raw.cancel = options.cancel->handle_.get();
    if (options.on_progress) {
      raw.progress_user = call;
      raw.on_progress = [](void *user, double done, double total, const char *message) {
        const Progress progress{done, total, detail::view(message)};
        detail::Guarded<Call>::run(user, [&](Call &state) { state.options.on_progress(progress); });
      };
    }
    if (options.on_task) {
      raw.task_user = call;
      raw.on_task = [](void *user, const char *id, const char *status, const char *message) {
        const TaskStatus task{id, status, detail::view(message)};
        detail::Guarded<Call>::run(user, [&](Call &state) { state.options.on_task(task); });
      };
    }
    raw.tag = options.tag;
    return raw;
  }

  template <class Raw, class Adopt, class Function, class... Args>
  Expected<std::invoke_result_t<Adopt, Raw>> wait(Adopt adopt, const CallOptions &options, Function function,
                                                  Args... args) const {
    detail::Guarded<WaitingCall> call{guard_, {options}};
    const mcp_call_options raw = to_raw(&call);
    return detail::produce<Raw>(adopt, function, handle(), args..., &raw);
  }

  template <class Raw, class Adopt, class Done, class Function, class... Args>
  Expected<> start(Adopt adopt, Done done, CallOptions options, Function function, Args... args) const {
    using Outcome = Expected<std::invoke_result_t<Adopt, const Raw *>>;
    struct Call {
      CallOptions options;
      Adopt adopt;
      Done done;
    };
    const auto finish = [](void *user, mcp_status status, const Raw *value, const mcp_error *error) {
      detail::Guarded<Call>::run(
          user, [&](Call &call) { call.done(status == MCP_OK ? Outcome(call.adopt(value)) : Outcome(Error(*error))); });
      detail::Guarded<Call>::destroy(user);
    };
    return detail::lend(guard_, Call{std::move(options), adopt, std::move(done)}, [&](auto *call) {
      const mcp_call_options raw = to_raw(call);
      return detail::invoke(function, handle(), args..., &raw, +finish, call);
    });
  }

  template <class... Call> Expected<Result> ask(const CallOptions &options, Call... call) const {
    return wait<mcp_result *>(detail::adopt_result, options, call...);
  }

  /// Moves from `done` and `options`.
  template <class Done, class... Call> Expected<> ask_async(Done &done, CallOptions &options, Call... call) const {
    const auto retain = [](const mcp_result *result) { return Result(mcp_result_retain(result)); };
    return start<mcp_result>(retain, std::move(done), std::move(options), call...);
  }

  detail::Guard guard_;
  detail::Handle<mcp_client, mcp_client_close> handle_;
};

// ---- The library ----

/// One item for each enabled server of a config file, with its `kind`, and its URL in `uri` or its command in `data`.
/// In ~/.claude.json they depend on the workspace folder.
inline Expected<Result> config_servers(const std::string &path, const std::string &workspace_folder = {}) {
  return detail::produce<mcp_result *>(detail::adopt_result, mcp_config_servers_in, path.c_str(),
                                       detail::or_null(workspace_folder));
}

/// The URI that a resource template gives for a JSON object of variables, by RFC 6570. It asks no server.
inline Expected<std::string> expand_template(const std::string &uri_template, const std::string &variables_json = {}) {
  const auto uri = [](mcp_result *result) { return std::string(Result(result)[0].uri); };
  return detail::produce<mcp_result *>(uri, mcp_expand_template, uri_template.c_str(), detail::or_null(variables_json));
}

/// Closes every client and waits until no thread or child process is left. For whoever owns this copy of the library.
inline Expected<> shutdown(Duration timeout = forever) {
  const mcp_status status = mcp_shutdown(timeout.timeout_ms());
  if (status != MCP_OK) return Error(status, nullptr);
  return std::monostate{};
}

inline std::string_view version() noexcept { return mcp_version(); }

} // namespace MCP_LISTEN_NAMESPACE
} // namespace mcp

#undef MCP_LISTEN_NAMESPACE
#undef MCP_LISTEN_EXCEPTIONS

#endif
