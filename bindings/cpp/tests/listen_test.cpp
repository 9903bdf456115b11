#include "support.hpp"

extern "C" std::size_t __sanitizer_get_current_allocated_bytes();

template <class... T>
constexpr bool move_only = (... && (std::is_nothrow_move_constructible_v<T> && !std::is_copy_constructible_v<T>));
static_assert(move_only<mcp::Client, mcp::Subscription, mcp::Watch, mcp::Event, mcp::Cancel, mcp::Reply>);

using Listen = Sprint;

TEST_F(Listen, a_watcher_sees_the_sprint_finish_over_either_transport) {
  const auto over_stdio = mcp::Client::stdio(sprint_server).value();
  for (const mcp::Client *team : {&std::as_const(client), &over_stdio}) {
    const auto changes = team->listen({{board}}).value();
    EXPECT_EQ(team->read_resource(board)->data(), fresh_board);
    std::thread worker([team] {
      for (const char *task : {"design", "build", "ship"}) complete(*team, task);
      end_subscriptions(*team);
    });

    std::string seen;
    for (const auto &event : changes) seen = team->read_resource(std::string(event->uri()))->data();
    worker.join();
    EXPECT_EQ(seen, "[x] design\n[x] build\n[x] ship");
  }
}

TEST_F(Listen, each_list_has_its_own_flag_and_kind_of_event) {
  const std::pair<bool mcp::Filter::*, EventKind> lists[] = {
      {&mcp::Filter::tools_list_changed, EventKind::tools_list_changed},
      {&mcp::Filter::prompts_list_changed, EventKind::prompts_list_changed},
      {&mcp::Filter::resources_list_changed, EventKind::resources_list_changed}};
  for (const auto &[flag, kind] : lists) {
    const auto unused = mcp::Client::stdio(sprint_server).value();
    mcp::Filter filter{{board, logo}};
    filter.*flag = true;
    const auto changes = unused.listen(filter).value();
    EXPECT_TRUE(changes.honored().value().*flag);
    EXPECT_EQ(changes.honored()->uris.size(), 2u);

    ASSERT_TRUE(succeeds(unused.call_tool("enable_reports")));
    EXPECT_EQ(changes.next(patience)->kind(), kind);
  }
}

TEST_F(Listen, a_graceful_end_stops_the_loop_with_no_error) {
  const auto changes = listen_to_board();
  touch(client, board);
  end_subscriptions(client);

  Strings uris;
  for (const auto &event : changes) uris.emplace_back(event ? event->uri() : event.error().what());
  EXPECT_EQ(uris, Strings{board});
  EXPECT_TRUE(fails(changes.next(), Errc::closed));
}

TEST_F(Listen, a_drop_is_the_loops_last_element) {
  const auto changes = listen_to_board();
  server.kill();

  int elements = 0;
  for (const auto &event : changes) {
    EXPECT_TRUE(fails(event, Errc::lost));
    ++elements;
  }
  EXPECT_EQ(elements, 1);
}

TEST_F(Listen, a_server_from_before_2026_is_unsupported) {
  EXPECT_TRUE(fails(mcp::Client::stdio(older_server)->listen({{board}}), Errc::unsupported, "mcp_watch"));
}

TEST_F(Listen, a_wait_that_runs_out_loses_no_event) {
  const auto changes = listen_to_board();
  for (const mcp::Duration wait : {mcp::Duration(0s), mcp::Duration(-1ms), mcp::Duration(1500us)}) {
    EXPECT_TRUE(fails(changes.next(wait), Errc::timeout));
  }
  touch(client, board);
  EXPECT_EQ(changes.next(24h * 365)->uri(), board);
}

TEST_F(Listen, closing_from_another_thread_cancels_the_loop) {
  const auto changes = listen_to_board();
  std::thread closer([&] { changes.close(); });
  EXPECT_TRUE(fails(*changes.begin(), Errc::cancelled));
  closer.join();
}

TEST_F(Listen, leaving_the_scope_unsubscribes_on_the_wire) {
  const Mailbox<std::string> sent;
  mcp::ClientOptions options;
  options.on_log = [sent](mcp::LogLevel, std::string_view line) { sent(std::string(line)); };
  const auto tapped = mcp::Client::stdio({"sh", "-c", "sed -u 'w /dev/stderr' | \"$0\"", sprint_server[0]}, options);

  const auto id = tapped->listen({{board}})->subscription_id();

  std::string line;
  while (!contains(line, "notifications/cancelled")) line = sent.take();
  EXPECT_TRUE(contains(line, "\"requestId\":" + std::to_string(id)));
}

TEST_F(Listen, a_move_keeps_it_open_and_an_assignment_closes_what_it_replaces) {
  auto first = listen_to_board(), second = client.listen({{logo}}).value();
  const Mailbox<Ending> endings;
  ASSERT_TRUE(succeeds(second.for_each_async([](mcp::Event) {}, endings)));

  second = std::move(first);
  EXPECT_EQ(endings.take().value().code(), Errc::cancelled);
  EXPECT_TRUE(fails(first.next(), Errc::invalid));
  touch(client, board);
  EXPECT_EQ(second.next(patience)->uri(), board);
}

TEST_F(Listen, events_coalesce_while_the_consumer_is_slow) {
  const auto one_pipe = mcp::Client::stdio(sprint_server).value();
  const auto slow = one_pipe.listen({{board}}).value(), prompt = one_pipe.listen({{board}}).value();
  for (int change = 0; change < 50; ++change) {
    touch(one_pipe, board);
    ASSERT_TRUE(succeeds(prompt.next(patience)));
  }
  end_subscriptions(one_pipe);

  int events = 0;
  for (const auto &event : slow) events += event->uri() == board;
  EXPECT_TRUE(events == 1 || events == 2) << events; // The last one may still have been on its way.
}

TEST_F(Listen, a_callback_gets_events_to_keep_and_then_the_ending) {
  const auto ended = listen_to_board();
  const Mailbox<mcp::Event> events;
  const Mailbox<Ending> endings;
  ASSERT_TRUE(succeeds(ended.for_each_async(events, endings)));
  touch(client, board);
  end_subscriptions(client);
  EXPECT_FALSE(endings.take());
  EXPECT_EQ(events.take().uri(), board);

  const auto dropped = listen_to_board();
  ASSERT_TRUE(succeeds(dropped.for_each_async(events, endings)));
  server.kill();
  EXPECT_EQ(endings.take().value().code(), Errc::lost);
}

TEST_F(Listen, a_callback_that_returns_false_is_destroyed_and_leaves_the_rest) {
  const auto changes = listen_to_board();
  const Mailbox<bool> destroyed;
  std::unique_ptr<const Mailbox<bool>, void (*)(const Mailbox<bool> *)> captured(
      &destroyed, [](auto *box) { Mailbox<bool>{*box}(true); });
  const auto never = [](Ending) { ADD_FAILURE() << "on_end was called"; };
  ASSERT_TRUE(succeeds(changes.for_each_async([kept = std::move(captured)](mcp::Event) { return false; }, never)));

  touch(client, board, 2);
  destroyed.take();
  EXPECT_EQ(changes.next(patience)->uri(), board + "/1");
}

TEST_F(Listen, a_callback_may_destroy_its_own_subscription) {
  std::optional changes = listen_to_board();
  const Mailbox<Ending> endings;
  ASSERT_TRUE(succeeds(changes->for_each_async([&](mcp::Event) { changes.reset(); }, endings)));
  touch(client, board);
  EXPECT_EQ(endings.take().value().code(), Errc::cancelled);
}

TEST_F(Listen, a_wake_consumes_nothing) {
  auto changes = listen_to_board();
  const Mailbox<bool> wakes;
  ASSERT_TRUE(succeeds(changes.on_wake([wakes] { wakes(true); })));
  auto event = changes.next(0s);
  ASSERT_TRUE(fails(event, Errc::timeout));

  touch(client, board);
  for (; !event; event = changes.next(0s)) wakes.take();
  EXPECT_EQ(event->uri(), board);

  ASSERT_TRUE(succeeds(changes.on_wake(nullptr)));
  touch(client, board);
  EXPECT_EQ(changes.next(patience)->uri(), board);
}

TEST_F(Listen, the_twin_hands_over_an_open_subscription) {
  const Mailbox<mcp::Expected<mcp::Subscription>> opened;
  ASSERT_TRUE(succeeds(client.listen_async({{board}}, opened)));
  const auto changes = opened.take().value();
  touch(client, board);
  EXPECT_EQ(changes.next(patience)->uri(), board);
}

#ifdef __cpp_exceptions
// The server is slow to send so many, so this runs in one of the two builds.
TEST_F(Listen, a_hundred_thousand_events_leak_nothing) {
  constexpr int burst = 500, bursts = 100;
  const auto one_pipe = mcp::Client::stdio(sprint_server).value();
  const auto pulled = one_pipe.listen({{board}}).value(), pushed = one_pipe.listen({{board}}).value();
  const Mailbox<mcp::Event> events;
  ASSERT_TRUE(succeeds(pushed.for_each_async(events, [](Ending) {})));
  const auto consume_a_burst_both_ways = [&] {
    touch(one_pipe, board, burst);
    for (int event = 0; event < burst; ++event) ASSERT_EQ(pulled.next(patience)->uri(), events.take().uri());
  };

  consume_a_burst_both_ways();
  const auto warm = __sanitizer_get_current_allocated_bytes();
  for (int round = 0; round < bursts; ++round) consume_a_burst_both_ways();
  // Buffers may grow a little, but by less than any event takes.
  EXPECT_LT(__sanitizer_get_current_allocated_bytes(), warm + 2 * burst * bursts * sizeof(void *));
}

TEST_F(Listen, an_unchecked_drop_throws_out_of_the_loop) {
  const auto changes = listen_to_board();
  server.kill();
  EXPECT_THROW(for (const auto &event : changes) event->uri(), mcp::Error);
}
#else
TEST(ListenDeathTest, reading_the_value_of_a_failure_aborts) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(mcp::Client::http("no scheme").value(), testing::KilledBySignal(SIGABRT), "");
}
#endif
