// mcp-listen for C++17. mcp_listen.h has the full contract of everything that is wrapped here.
//
// - What can fail returns Expected<T>. Only reading the value of a failed one throws (or, without exceptions, aborts).
// - An object may be used from many threads at once, but not while it is being moved or destroyed.
// - A string_view lasts as long as the object that gave it. Text passed in ends at its first NUL, as in C.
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
  timeout = MCP_TIMEOUT,           ///< Time ran out. A subscription is still open.
  closed = MCP_CLOSED,             ///< From Subscription::next: the server ended it gracefully.
  lost = MCP_LOST,                 ///< The stream or the server went away: changes may have been missed.
  unsupported = MCP_UNSUPPORTED,   ///< The server is too old for this call. Trying again never helps.
  cancelled = MCP_CANCELLED,       ///< This side closed or cancelled it.
  rejected = MCP_REJECTED,         ///< The server refused: see rpc_code and http_status.
  unauthorized = MCP_UNAUTHORIZED, ///< HTTP 401 or 403, or no token was given.
  unreachable = MCP_UNREACHABLE,   ///< No connection, or the command did not start.
  protocol = MCP_PROTOCOL,         ///< The answer was not MCP.
  limit = MCP_LIMIT,               ///< A stated limit was passed.
  invalid = MCP_INVALID,           ///< The caller's mistake, such as a bad URL or an object that was moved from.
  internal = MCP_INTERNAL,         ///< A bug in the library, caught.
  not_found = MCP_NOT_FOUND,       ///< The server has no such resource.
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
  std::string_view uri, name, title, description, mime_type;
  std::string_view data; ///< The text, or a blob already decoded.
  bool is_text;
  std::string_view kind;        ///< A content block's type, such as "text" or "image".
  std::string_view role;        ///< A prompt message's.
  std::string_view schema_json; ///< A tool's input schema, or a prompt's arguments.
};

struct ServerInfo {
  std::string_view name, version, revision, instructions, capabilities_json;
};

/// The answer to a request: a range of Item.
class Result {
public:
  explicit Result(mcp_result *owned) : raw_(owned) {
    using detail::view;
    items_.reserve(raw_->count);
    std::for_each(raw_->items, raw_->items + raw_->count, [this](const mcp_item *item) {
      items_.push_back({view(item->uri), view(item->name), view(item->title), view(item->description),
                        view(item->mime_type), std::string_view(item->data, item->size), item->is_text,
                        view(item->kind), view(item->role), view(item->schema_json)});
    });
  }

  auto begin() const noexcept { return items_.begin(); }
  auto end() const noexcept { return items_.end(); }
  std::size_t size() const noexcept { return items_.size(); }
  const Item &operator[](std::size_t index) const { return items_[index]; }

  /// The first item's data, which for most resources and tools is all there is.
  std::string_view data() const noexcept { return items_.empty() ? std::string_view() : items_.front().data; }
  /// Whether a tool ran and reported failure.
  bool is_error() const noexcept { return raw_->is_error; }
  /// All that the server said.
  std::string_view json() const noexcept { return detail::view(mcp_result_json(raw_.get())); }

  /// Present in the answer to Client::server_info.
  std::optional<ServerInfo> server() const noexcept {
    using detail::view;
    const mcp_server *server = raw_->server;
    if (!server) return std::nullopt;
    return ServerInfo{view(server->name), view(server->version), view(server->revision), view(server->instructions),
                      view(server->capabilities_json)};
  }

private:
  detail::Owned<mcp_result, mcp_result_free> raw_;
  std::vector<Item> items_;
};

/// Later versions may add kinds: ignore those you don't know.
enum class EventKind {
  tools_list_changed = MCP_EVENT_TOOLS_LIST_CHANGED,
  prompts_list_changed = MCP_EVENT_PROMPTS_LIST_CHANGED,
  resources_list_changed = MCP_EVENT_RESOURCES_LIST_CHANGED,
  resource_updated = MCP_EVENT_RESOURCE_UPDATED,
  synced = MCP_EVENT_SYNCED,   ///< A watch is connected, and has reported every item since.
  offline = MCP_EVENT_OFFLINE, ///< A watch may miss changes until the next `synced`.
};

class Event {
public:
  explicit Event(mcp_event *owned) : raw_(owned) {
    if (raw_->result) result_.emplace(mcp_result_retain(raw_->result));
    if (raw_->error) error_.emplace(*raw_->error);
  }

  EventKind kind() const noexcept { return static_cast<EventKind>(raw_->kind); }
  /// Empty unless a resource was updated.
  std::string_view uri() const noexcept { return detail::view(raw_->uri); }
  /// From a watch: this item, and anything under it, may have changed unseen.
  bool resync() const noexcept { return raw_->resync; }
  /// From a fetching watch: the item's current state.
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

struct CallOptions {
  std::optional<Duration> timeout{};
  bool bypass_cache = false;
  const Cancel *cancel = nullptr;
  /// A blocking call runs it on the calling thread, an async one as ClientOptions::callbacks says.
  std::function<void(const Progress &)> on_progress{};
};

struct WatchOptions {
  bool fetch = false;          ///< Each event carries the item's current state.
  bool skip_unchanged = false; ///< With `fetch`: no event for contents that are as last delivered.
  bool no_polling = false;     ///< Do not poll what the server cannot push.
  std::optional<Duration> poll_interval{}, min_backoff{}, max_backoff{};
};

/// Where a client's callbacks run. on_token and on_input always run on library threads.
enum class Callbacks {
  threads = MCP_CALLBACKS_THREADS,  ///< On threads of the library's. They may block.
  pump = MCP_CALLBACKS_PUMP,        ///< On your thread: inside Client::poll, and last calls inside a close.
  io_thread = MCP_CALLBACKS_INLINE, ///< On the I/O thread. They must not wait.
};

enum class LogLevel { error = MCP_LOG_ERROR, warn = MCP_LOG_WARN, info = MCP_LOG_INFO, debug = MCP_LOG_DEBUG };

/// An answer that a request waits for. Give it at any time, from any thread. Destroying it unanswered fails the
/// request.
class Reply {
public:
  explicit Reply(mcp_reply owned) noexcept : handle_(owned) {}

  /// The token (empty: go on without one), or the input as a JSON object.
  Expected<> send(const std::string &text) const { return detail::invoke(mcp_reply_send, handle_.get(), text.c_str()); }
  Expected<> fail(const std::string &reason) const {
    return detail::invoke(mcp_reply_fail, handle_.get(), reason.c_str());
  }

private:
  static void abandon(mcp_reply reply) noexcept {
    mcp_reply_fail(reply, "the reply was destroyed unanswered", nullptr);
  }

  detail::Handle<mcp_reply, abandon> handle_;
};

using NamedValues = std::vector<std::pair<std::string, std::string>>;

struct ClientOptions {
  Callbacks callbacks = Callbacks::threads;
  std::string name{}, version{}; ///< Yours, sent to the server.
  std::string revision{};        ///< Pins one, such as "2025-03-26".
  std::size_t max_pending_events = 0, max_message_bytes = 0, max_cache_bytes = 0;
  bool no_cache = false;

  // Over HTTP.
  NamedValues headers{};
  std::string ca_file{}, cert_file{}, key_file{}; ///< PEM.
  std::optional<std::string> proxy{};             ///< A URL, or "" for none. Unset: the environment's.

  // Over stdio.
  NamedValues env{};
  bool inherit_env = false;
  std::string cwd{};

  LogLevel log_level = LogLevel::info;
  std::function<void(LogLevel, std::string_view line)> on_log{};
  /// Asked before the first request, with no challenge, and after a 401, with its WWW-Authenticate value.
  std::function<void(std::optional<std::string_view> challenge, Reply)> on_token{};
  /// A request for input, such as "elicitation/create".
  std::function<void(std::string_view method, std::string_view params_json, Reply)> on_input{};
  std::string capabilities_json{}; ///< What on_input can answer.
  /// Gets whatever any callback of this client throws, on that callback's thread. Unset, the exception is dropped.
  /// Either way, later callbacks still run.
  std::function<void(std::exception_ptr)> on_exception{};
  /// The client's very last callback.
  std::function<void()> on_close{};
};

// ---- Between the options above and the C library's ----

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

inline mcp_watch_options to_raw(const WatchOptions &options) noexcept {
  const auto ms = [](const std::optional<Duration> &duration) { return duration ? duration->option_ms() : 0; };
  mcp_watch_options raw{};
  raw.size = sizeof raw;
  raw.fetch = options.fetch;
  raw.skip_unchanged = options.skip_unchanged;
  raw.no_polling = options.no_polling;
  raw.poll_interval_ms = ms(options.poll_interval);
  raw.min_backoff_ms = ms(options.min_backoff);
  raw.max_backoff_ms = ms(options.max_backoff);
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
      User::run(user, [&](auto &options) { options.on_token(given, Reply(reply)); });
    };
  }
  if (owner->state.on_input) {
    raw.on_input = [](void *user, const char *method, const char *params_json, mcp_reply reply) {
      User::run(user, [&](auto &options) { options.on_input(method, view(params_json), Reply(reply)); });
    };
  }
  raw.on_close = [](void *user) {
    User::run(user, [](auto &options) {
      if (options.on_close) options.on_close();
    });
    User::destroy(user);
  };
}

/// Calls `use` with the C form of a client's options.
template <class Use> auto with_raw(Guarded<ClientOptions> *owner, Use use) {
  const ClientOptions &options = owner->state;
  const auto headers = c_pairs<mcp_header>(options.headers);
  const auto env = c_pairs<mcp_env_var>(options.env);
  mcp_client_options raw{};
  raw.size = sizeof raw;
  raw.callbacks = static_cast<mcp_callbacks>(options.callbacks);
  raw.name = or_null(options.name);
  raw.version = or_null(options.version);
  raw.revision = or_null(options.revision);
  raw.max_pending_events = options.max_pending_events;
  raw.max_message_bytes = options.max_message_bytes;
  raw.max_cache_bytes = options.max_cache_bytes;
  raw.no_cache = options.no_cache;
  raw.headers = headers.data();
  raw.header_count = headers.size();
  raw.ca_file = or_null(options.ca_file);
  raw.cert_file = or_null(options.cert_file);
  raw.key_file = or_null(options.key_file);
  raw.proxy = options.proxy ? options.proxy->c_str() : nullptr;
  raw.env = env.data();
  raw.env_count = env.size();
  raw.inherit_env = options.inherit_env;
  raw.cwd = or_null(options.cwd);
  raw.log_level = static_cast<mcp_log_level>(options.log_level);
  raw.capabilities_json = or_null(options.capabilities_json);
  set_callbacks(raw, owner);
  return use(&raw);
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
  /// From a file in the "mcpServers" format. `server` may be empty if the file names only one.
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
    const mcp_watch_options raw_options = detail::to_raw(options);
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

  // Your own loop, with Callbacks::pump. Poll, close and destroy on one thread.

  /// Runs the callbacks that are due, at most `max_callbacks` unless that is 0, and says whether there were any.
  Expected<bool> poll(Duration timeout = std::chrono::seconds(0), std::size_t max_callbacks = 0) const {
    auto ran = detail::invoke(mcp_client_poll, handle(), timeout.timeout_ms(), max_callbacks);
    if (!ran && ran.error().code() != Errc::timeout) return ran.error();
    return static_cast<bool>(ran);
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
      return detail::with_raw(
          owner, [&](const mcp_client_options *raw) { return detail::produce<mcp_client>(adopt, call..., raw); });
    });
  }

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
    return raw;
  }

  template <class Raw, class Adopt, class Function, class... Args>
  Expected<std::invoke_result_t<Adopt, Raw>> wait(Adopt adopt, const CallOptions &options, Function function,
                                                  Args... args) const {
    struct Call {
      const CallOptions &options;
    };
    detail::Guarded<Call> call{guard_, {options}};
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

/// One item for each server that a file in the "mcpServers" format names.
inline Expected<Result> config_servers(const std::string &path) {
  return detail::produce<mcp_result *>(detail::adopt_result, mcp_config_servers, path.c_str());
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
