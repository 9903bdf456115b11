#include "support.hpp"

#include <poll.h>

using Watch = Sprint;

namespace {

std::string next_contents(const mcp::Watch &watch) {
  return std::string(next_of(watch, EventKind::resource_updated).result().value().data());
}

mcp::Watch synced_watch(const mcp::Client &client, const mcp::WatchOptions &options) {
  auto watch = client.watch({{board}}, options).value();
  next_of(watch, EventKind::synced);
  return watch;
}

} // namespace

TEST_F(Watch, stays_current_across_a_restart) {
  const auto watch = client.watch({{board}}, fetching()).value();
  const auto first = watch.next(patience).value();
  EXPECT_TRUE(first.resync());
  EXPECT_EQ(first.result().value().data(), fresh_board);
  EXPECT_EQ(watch.next(patience)->kind(), EventKind::synced);

  complete(client, "design");
  EXPECT_TRUE(contains(next_contents(watch), "[x] design"));

  server.kill();
  EXPECT_TRUE(next_of(watch, EventKind::offline).error().value().retryable());
  server.start();
  EXPECT_EQ(next_contents(watch), fresh_board);
  EXPECT_EQ(watch.next(patience)->kind(), EventKind::synced);
}

TEST_F(Watch, retry_now_cuts_a_back_off_short_and_unchanged_contents_are_skipped) {
  auto options = fetching();
  options.skip_unchanged = true;
  options.min_backoff = options.max_backoff = 1h;
  const auto watch = synced_watch(client, options);
  end_subscriptions(client);
  next_of(watch, EventKind::offline);

  client.retry_now();
  EXPECT_EQ(watch.next(patience)->kind(), EventKind::synced);
}

TEST_F(Watch, items_come_and_go) {
  const auto watch = synced_watch(client, fetching());
  ASSERT_TRUE(succeeds(watch.remove({{board}})));
  complete(client, "design");

  ASSERT_TRUE(succeeds(watch.add({{"board://missing"}})));
  const auto event = next_of(watch, EventKind::resource_updated);
  EXPECT_EQ(event.uri(), "board://missing");
  EXPECT_FALSE(event.result());
  EXPECT_EQ(event.error().value().code(), Errc::not_found);
}

TEST_F(Watch, polls_a_server_that_cannot_push_unless_told_not_to) {
  const HttpServer stateless({older_server[0], "--stateless"});
  const auto older = mcp::Client::http(stateless.url()).value();
  const auto watch = synced_watch(older, fetching());
  EXPECT_EQ(watch.polled()->uris, Strings{board});
  EXPECT_EQ(watch.honored()->uris, Strings{});

  complete(older, "ship");
  EXPECT_TRUE(contains(next_contents(watch), "[x] ship"));

  mcp::WatchOptions options;
  options.no_polling = true;
  EXPECT_EQ(synced_watch(older, options).polled()->uris, Strings{});
}

TEST(Collection, follows_resources_as_they_come_and_go) {
  const auto client = open_mirror();
  ASSERT_TRUE(succeeds(client.call_tool("put", R"({"uri":"cpp://first","size":1})")));
  auto options = fetching();
  options.prefixes = {"cpp://"};
  options.skip_unchanged = true;
  const auto watch = client.watch({}, options).value();
  EXPECT_EQ(next_contents(watch), "x");
  next_of(watch, EventKind::synced);
  const auto counts = watch.counts().value();
  EXPECT_EQ(std::tuple(counts.items, counts.pending, counts.failing), std::tuple(1u, 0u, 0u));

  ASSERT_TRUE(succeeds(client.call_tool("put", R"({"uri":"cpp://second","size":2})")));
  EXPECT_EQ(next_contents(watch), "xx");
  ASSERT_TRUE(succeeds(client.call_tool("drop", R"({"uri":"cpp://first"})")));
  EXPECT_EQ(next_of(watch, EventKind::resource_removed).uri(), "cpp://first");
}

struct Pump : Sprint {
  mcp::Client pumped = open({mcp::Callbacks::pump});

  bool becomes_readable(std::chrono::milliseconds timeout) const {
    pollfd wanted{static_cast<int>(pumped.fd()), POLLIN, 0};
    return poll(&wanted, 1, static_cast<int>(timeout.count())) == 1;
  }
};

TEST_F(Pump, callbacks_wait_for_poll_and_run_on_its_thread) {
  EXPECT_FALSE(pumped.poll().value());
  EXPECT_FALSE(becomes_readable(0s));

  std::optional<std::thread::id> ran_on;
  ASSERT_TRUE(succeeds(pumped.list_tools_async([&](auto) { ran_on = std::this_thread::get_id(); })));
  ASSERT_TRUE(becomes_readable(patience));
  EXPECT_FALSE(ran_on);

  EXPECT_TRUE(pumped.poll().value());
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST_F(Pump, a_poll_runs_no_more_than_it_is_allowed_and_the_destructor_runs_the_last_call) {
  int events = 0;
  Ending ending;
  {
    const auto changes = pumped.listen({{board}}).value();
    ASSERT_TRUE(succeeds(changes.for_each_async([&](mcp::Event) { ++events; }, [&](Ending why) { ending = why; })));
    touch(client, board, 10);
    for (int frame = 1; frame <= 10; ++frame) {
      EXPECT_TRUE(pumped.poll(patience, 1).value());
      EXPECT_EQ(events, frame);
    }
  }
  EXPECT_EQ(ending.value().code(), Errc::cancelled);
}

TEST_F(Pump, a_budget_that_is_spent_still_runs_one_callback) {
  EXPECT_FALSE(pumped.poll_within(1h).value());
  int answers = 0;
  const auto count = [&](auto) { ++answers; };
  const mcp::Cancel fired;
  fired.fire();
  for (int call = 0; call < 3; ++call) ASSERT_TRUE(succeeds(pumped.list_tools_async(count, {{}, false, &fired})));

  EXPECT_TRUE(pumped.poll_within(0us).value());
  EXPECT_EQ(answers, 1);
  EXPECT_TRUE(pumped.poll_within(1h).value());
  EXPECT_EQ(answers, 3);
}

TEST_F(Pump, a_large_result_outlives_its_event_and_its_client_without_a_copy) {
  std::optional<mcp::Result> kept;
  const char *delivered = nullptr;
  {
    const auto mirror = open_mirror({mcp::Callbacks::pump});
    ASSERT_TRUE(succeeds(mirror.call_tool("put", R"({"uri":"large://cpp","size":20000000})")));
    const auto watch = mirror.watch({{"large://cpp"}}, fetching()).value();
    const auto keep = [&](const mcp::Event &event) {
      if (!event.result()) return;
      kept = event.result();
      delivered = event.result()->data().data();
    };
    ASSERT_TRUE(succeeds(watch.for_each_async(keep, [](Ending) {})));
    while (!kept) ASSERT_TRUE(mirror.poll(patience, 1).value());
  }
  EXPECT_EQ(static_cast<const void *>(kept->data().data()), delivered);
  EXPECT_EQ(kept->data().size(), 20'000'000u);
  EXPECT_EQ(kept->data().find_first_not_of('x'), std::string_view::npos);
}

TEST_F(Pump, polling_a_client_without_one_is_an_error) { EXPECT_TRUE(fails(client.poll(), Errc::invalid)); }
