// What the binding's tests share. SERVERS and MIRROR are paths, given by the build.
#pragma once

#include "process.hpp"

#include <gtest/gtest.h>
#include <mcp_listen.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

using namespace std::chrono_literals;
using mcp::Errc;
using mcp::EventKind;
using Ending = std::optional<mcp::Error>;

constexpr auto patience = 60s;
inline const std::string board = "board://sprint", logo = "board://logo";
inline const std::string fresh_board = "[ ] design\n[ ] build\n[ ] ship";
inline const Strings sprint_server = {SERVERS "/rust"}, older_server = {SERVERS "/typescript-1.32"};
inline const Strings mirror_server = {MIRROR}, task_server = {SERVERS "/typescript-tasks"};

template <class T> testing::AssertionResult succeeds(const mcp::Expected<T> &outcome) {
  return outcome ? testing::AssertionSuccess() : testing::AssertionFailure() << outcome.error().what();
}

template <class T>
testing::AssertionResult fails(const mcp::Expected<T> &outcome, Errc code, std::string_view words = "") {
  if (outcome) return testing::AssertionFailure() << "it succeeded";
  const std::string_view message = outcome.error().what();
  return testing::AssertionResult(outcome.error().code() == code && message.find(words) != message.npos)
         << "code " << static_cast<int>(outcome.error().code()) << ": " << message;
}

inline testing::AssertionResult contains(std::string_view text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != text.npos) << text;
}

/// Carries what callbacks were given to the test's thread. Copies share their contents, so it may end before them.
template <class T> class Mailbox {
public:
  void operator()(T value) const {
    const std::lock_guard lock(shared_->mutex);
    shared_->values.push_back(std::move(value));
    shared_->arrived.notify_all();
  }

  T take() const {
    std::unique_lock lock(shared_->mutex);
    require(shared_->arrived.wait_for(lock, patience, [this] { return !shared_->values.empty(); }), "get a callback");
    T value = std::move(shared_->values.front());
    shared_->values.pop_front();
    return value;
  }

  bool empty() const {
    const std::lock_guard lock(shared_->mutex);
    return shared_->values.empty();
  }

private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable arrived;
    std::deque<T> values;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

using Answers = Mailbox<mcp::Expected<mcp::Result>>;

inline void complete(const mcp::Client &client, const std::string &task) {
  EXPECT_FALSE(client.call_tool("complete_task", R"({"board":"sprint","task":")" + task + "\"}")->is_error());
}

/// Makes the server send an update of `uri`, or one for each of `parts` sub-resources.
inline void touch(const mcp::Client &client, const std::string &uri, int parts = 0) {
  const std::string burst = parts == 0 ? "" : R"(,"distinct":true,"count":)" + std::to_string(parts);
  EXPECT_TRUE(succeeds(client.call_tool("touch", R"({"uri":")" + uri + '"' + burst + "}")));
}

inline void end_subscriptions(const mcp::Client &client) {
  EXPECT_TRUE(succeeds(client.call_tool("end_subscriptions")));
}

/// Skips to the next event of one kind.
inline mcp::Event next_of(const mcp::Subscription &subscription, EventKind kind) {
  for (;;) {
    if (auto event = subscription.next(patience).value(); event.kind() == kind) return event;
  }
}

/// Quick to notice and to recover, so that no test waits for a default.
inline mcp::WatchOptions fetching() {
  mcp::WatchOptions options;
  options.fetch = true;
  options.poll_interval = options.min_backoff = 20ms;
  options.max_backoff = 0.1s;
  return options;
}

/// A client of the sprint board on the Rust SDK.
struct Sprint : testing::Test {
  HttpServer server{sprint_server};
  mcp::Client client = mcp::Client::http(server.url()).value();

  mcp::Subscription listen_to_board() const { return client.listen({{board}}).value(); }
  mcp::Client open(mcp::ClientOptions options) const {
    return mcp::Client::http(server.url(), std::move(options)).value();
  }
};

/// A client of the mirror, which is slow to start and therefore shared.
inline mcp::Client open_mirror(mcp::ClientOptions options = {}) {
  static const HttpServer server(mirror_server);
  return mcp::Client::http(server.url(), std::move(options)).value();
}
