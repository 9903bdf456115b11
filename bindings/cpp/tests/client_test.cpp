#include "support.hpp"

namespace {

struct Client : testing::Test {
  mcp::ClientOptions options;
};

std::string look_up(const mcp::Client &mirror, const std::string &tool, const std::string &name) {
  return std::string(mirror.call_tool(tool, R"({"name":")" + name + "\"}")->data());
}

bool rereads(const mcp::Client &mirror, const mcp::CallOptions &options = {}) {
  const auto first = mirror.read_resource("mirror://reads/a").value();
  return mirror.read_resource("mirror://reads/a", options)->data() != first.data();
}

} // namespace

TEST_F(Client, tells_the_server_its_name_and_headers) {
  options.name = "an-editor";
  options.version = "4.5.6";
  options.headers = {{"X-Team", "red"}, {"X-Seat", "7"}};
  const auto client = open_mirror(options);

  EXPECT_TRUE(contains(client.call_tool("metadata")->data(), "'name': 'an-editor', 'version': '4.5.6'"));
  EXPECT_EQ(look_up(client, "header", "x-team"), "red");
  EXPECT_EQ(look_up(client, "header", "x-seat"), "7");
}

TEST_F(Client, speaks_the_revision_that_is_pinned) {
  options.revision = "2025-06-18";
  EXPECT_EQ(open_mirror(options).server_info()->server().value().revision, "2025-06-18");
}

TEST_F(Client, starts_the_command_as_told_and_logs_its_stderr) {
  const Folder folder;
  const Mailbox<std::pair<mcp::LogLevel, std::string>> lines;
  options.cwd = folder.path();
  options.env = {{"COLOUR", "green"}};
  options.on_log = [lines](mcp::LogLevel level, std::string_view line) { lines({level, std::string(line)}); };
  const auto client = mcp::Client::stdio(mirror_server, options).value();

  EXPECT_EQ(client.call_tool("directory")->data(), options.cwd);
  EXPECT_EQ(look_up(client, "variable", "COLOUR"), "green");
  ASSERT_TRUE(succeeds(client.call_tool("complain")));
  auto line = lines.take();
  while (line.second != "stderr: it is cold in here") line = lines.take();
  EXPECT_EQ(line.first, mcp::LogLevel::info);
}

TEST_F(Client, passes_its_own_environment_only_when_asked) {
  const Strings needs_secret = {"sh", "-c", "test -n \"$HOST_SECRET\" && exec \"$0\"", sprint_server[0]};
  EXPECT_FALSE(mcp::Client::stdio(needs_secret, options)->list_tools());
  options.inherit_env = true;
  EXPECT_TRUE(succeeds(mcp::Client::stdio(needs_secret, options)->list_tools()));
}

TEST_F(Client, logs_debug_lines_when_asked) {
  const Mailbox<mcp::LogLevel> levels;
  options.log_level = mcp::LogLevel::debug;
  options.on_log = [levels](mcp::LogLevel level, std::string_view) { levels(level); };
  const auto client = mcp::Client::stdio(sprint_server, options).value();
  ASSERT_TRUE(succeeds(client.list_tools()));

  auto level = levels.take();
  while (level < mcp::LogLevel::debug) level = levels.take();
  EXPECT_EQ(level, mcp::LogLevel::debug);
}

TEST_F(Client, caches_unless_bypassed_too_small_or_off) {
  mcp::CallOptions bypass;
  bypass.bypass_cache = true;
  EXPECT_FALSE(rereads(open_mirror()));
  EXPECT_TRUE(rereads(open_mirror(), bypass));

  options.max_cache_bytes = 1;
  EXPECT_TRUE(rereads(open_mirror(options)));
  options.max_cache_bytes = 0;
  options.no_cache = true;
  EXPECT_TRUE(rereads(open_mirror(options)));
}

TEST_F(Client, keeps_to_its_limit_on_messages) {
  options.max_message_bytes = 100;
  EXPECT_TRUE(fails(open_mirror(options).list_tools(), Errc::limit));
}

TEST_F(Client, keeps_to_its_limit_on_waiting_events) {
  options.max_pending_events = 2;
  const auto client = mcp::Client::stdio(sprint_server, options).value();
  const auto changes = client.listen({{board}}).value();
  const Mailbox<Ending> endings;
  const auto dawdle = [](mcp::Event) { std::this_thread::sleep_for(500ms); };
  ASSERT_TRUE(succeeds(changes.for_each_async(dawdle, endings)));
  touch(client, board, 100);
  EXPECT_EQ(endings.take().value().code(), Errc::lost);
}

TEST_F(Client, goes_through_the_proxy) {
  HttpServer dead(sprint_server);
  dead.kill();
  options.proxy = dead.url();
  EXPECT_TRUE(fails(open_mirror(options).list_tools(), Errc::unreachable));
  options.proxy = "";
  EXPECT_TRUE(succeeds(open_mirror(options).list_tools()));
}

TEST_F(Client, names_a_tls_file_that_is_missing) {
  const Folder folder;
  const HttpServer server(sprint_server);
  const std::string url = "https" + server.url().substr(4), missing = folder.path() / "missing.pem";
  const std::string cert = folder.save("cert.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
  for (const auto file :
       {&mcp::ClientOptions::ca_file, &mcp::ClientOptions::cert_file, &mcp::ClientOptions::key_file}) {
    mcp::ClientOptions tls;
    if (file == &mcp::ClientOptions::key_file) tls.cert_file = cert;
    tls.*file = missing;
    const auto client = mcp::Client::http(url, tls);
    EXPECT_TRUE(contains(client ? client->list_tools().error().what() : client.error().what(), missing));
  }
}

TEST_F(Client, gets_a_new_token_after_a_challenge) {
  const Mailbox<std::pair<std::optional<std::string>, mcp::Reply>> asked;
  options.on_token = [asked](std::optional<std::string_view> challenge, mcp::Reply reply) {
    asked({std::optional<std::string>(challenge), std::move(reply)});
  };
  const auto client = open_mirror(options);
  const Answers answers;
  ASSERT_TRUE(succeeds(client.call_tool_async("header", R"({"name":"authorization"})", answers)));

  const auto [no_challenge, first] = asked.take();
  EXPECT_EQ(no_challenge, std::nullopt);
  EXPECT_TRUE(succeeds(first.send("expired")));
  const auto [challenge, second] = asked.take();
  EXPECT_EQ(challenge, R"(Bearer error="invalid_token")");
  EXPECT_TRUE(succeeds(second.send("fresh")));
  EXPECT_EQ(answers.take()->data(), "Bearer fresh");
}

TEST_F(Client, a_reply_that_is_failed_or_dropped_fails_the_request) {
  options.on_token = [](auto, mcp::Reply reply) { EXPECT_TRUE(succeeds(reply.fail("the keychain is locked"))); };
  EXPECT_TRUE(fails(open_mirror(options).list_tools(), Errc::unauthorized, "the keychain is locked"));
  options.on_token = [](auto, mcp::Reply) {};
  EXPECT_TRUE(fails(open_mirror(options).list_tools(), Errc::unauthorized, "unanswered"));
}

TEST_F(Client, answers_a_request_for_input) {
  options.capabilities_json = R"({"elicitation":{"form":{}}})";
  options.on_input = [](std::string_view method, std::string_view params_json, mcp::Reply reply) {
    EXPECT_EQ(method, "elicitation/create");
    EXPECT_TRUE(contains(params_json, "Who is there?"));
    EXPECT_TRUE(succeeds(reply.send(R"({"action":"accept","content":{"name":"world"}})")));
  };
  const auto client = open_mirror(options);
  EXPECT_EQ(client.call_tool("greet")->data(), "hello world");
  EXPECT_TRUE(contains(client.call_tool("metadata")->data(), "'form'"));
}

TEST_F(Client, a_request_for_input_names_its_call_and_is_withdrawn_with_it) {
  const Mailbox<mcp::Reply> asked;
  options.on_input = [asked](auto, auto, mcp::Reply reply) { asked(std::move(reply)); };
  const auto client = open_mirror(options);
  const mcp::Cancel cancel;
  const Answers answers;
  const Mailbox<std::uint64_t> withdrawn;
  const auto ask = [&](std::uint64_t tag) {
    mcp::CallOptions call;
    call.cancel = &cancel;
    call.tag = tag;
    EXPECT_TRUE(succeeds(client.call_tool_async("greet", "", answers, call)));
    auto reply = asked.take();
    EXPECT_TRUE(succeeds(reply.on_withdrawn([withdrawn, told = reply.tag()] { withdrawn(told); })));
    return reply;
  };

  EXPECT_TRUE(succeeds(ask(1).send(R"({"action":"accept","content":{"name":"world"}})")));
  EXPECT_EQ(answers.take()->data(), "hello world");

  const auto unanswered = ask(2);
  cancel.fire();
  EXPECT_EQ(withdrawn.take(), 2u);
  EXPECT_TRUE(fails(unanswered.on_withdrawn([] {}), Errc::cancelled));
  client.close();
  EXPECT_TRUE(withdrawn.empty());
}

TEST_F(Client, signs_in_and_out_in_both_forms) {
  const auto mirror = open_mirror();
  const Folder store;
  options.oauth.store_dir = store.path();
  options.oauth.store_key.assign(16, 7);
  options.oauth.params = {{"audience", "the-team"}};
  const auto client = mcp::Client::http(std::string(mirror.call_tool("start_guarded")->data()), options).value();
  const auto approve = [&](const mcp::SignInPrompt &prompt) {
    EXPECT_TRUE(contains(prompt.url, "audience=the-team"));
    const auto redirect = mirror.call_tool("approve", R"({"url":")" + std::string(prompt.url) + "\"}").value();
    EXPECT_TRUE(succeeds(client.sign_in_redirect(std::string(redirect.data()))));
  };
  const auto expect_refusal = [&] {
    const auto refused = client.call_tool("enter");
    ASSERT_TRUE(fails(refused, Errc::unauthorized));
    EXPECT_TRUE(refused.error().needs_sign_in());
    EXPECT_TRUE(contains(refused.error().challenge(), "resource_metadata"));
  };

  expect_refusal();
  ASSERT_TRUE(succeeds(client.sign_in(approve)));
  EXPECT_EQ(client.call_tool("enter")->data(), "welcome");
  EXPECT_FALSE(std::filesystem::is_empty(store.path()));
  ASSERT_TRUE(succeeds(client.sign_out()));
  expect_refusal();

  const Mailbox<mcp::Expected<>> outcomes;
  ASSERT_TRUE(succeeds(client.sign_in_async(approve, outcomes)));
  ASSERT_TRUE(succeeds(outcomes.take()));
  EXPECT_EQ(client.call_tool("enter")->data(), "welcome");
  ASSERT_TRUE(succeeds(client.sign_out_async(outcomes)));
  ASSERT_TRUE(succeeds(outcomes.take()));
  expect_refusal();

  ASSERT_TRUE(succeeds(client.set_token("own-token")));
  EXPECT_EQ(client.call_tool("enter")->data(), "welcome");
}

TEST_F(Client, a_callback_on_the_io_thread_may_not_wait) {
  const auto client = open_mirror({mcp::Callbacks::io_thread});
  const Answers answers;
  ASSERT_TRUE(succeeds(client.list_tools_async([&](auto) { answers(client.list_tools()); })));
  EXPECT_TRUE(fails(answers.take(), Errc::invalid));
}

TEST_F(Client, frees_its_callbacks_after_the_last_or_when_it_does_not_open) {
  const auto closes = std::make_shared<int>(0);
  const auto open_and_drop = [&](const Strings &command) {
    mcp::ClientOptions counted;
    counted.on_close = [closes] { ++*closes; };
    return static_cast<bool>(mcp::Client::stdio(command, std::move(counted)));
  };
  EXPECT_FALSE(open_and_drop({}));
  EXPECT_TRUE(open_and_drop(sprint_server));
  EXPECT_EQ(*closes, 1);
  EXPECT_EQ(closes.use_count(), 1);
}

TEST_F(Client, opens_from_a_config_file) {
  const Folder folder;
  const auto path = folder.save("mcp.json", R"({"mcpServers":{"board":{"command":")" + sprint_server[0] + "\"}}}");
  EXPECT_EQ(mcp::config_servers(path).value()[0].name, "board");
  EXPECT_EQ(mcp::Client::from_config(path, "")->read_resource(board)->data(), fresh_board);
  EXPECT_TRUE(fails(mcp::Client::from_config(path, "chess"), Errc::invalid, "chess"));
}

TEST_F(Client, fills_in_a_config_files_folder_and_inputs) {
  const Folder folder, project;
  const auto path = folder.save("mcp.json", R"({"servers":{"mirror":{"command":")" + mirror_server[0] +
                                                R"(","env":{"WHERE":"${input:who} in ${workspaceFolder}"}}}})");
  EXPECT_EQ(mcp::config_servers(path, project.path()).value()[0].kind, "stdio");
  options.workspace_folder = project.path();
  options.config_inputs = {{"who", "Ada"}};
  const auto client = mcp::Client::from_config(path, "", options).value();
  EXPECT_EQ(look_up(client, "variable", "WHERE"), "Ada in " + options.workspace_folder);
}

TEST_F(Client, may_be_used_and_destroyed_after_a_shutdown) {
  const auto client = mcp::Client::stdio(sprint_server).value();
  const auto changes = client.listen({{board}}).value();
  ASSERT_TRUE(succeeds(mcp::shutdown(patience)));
  EXPECT_TRUE(fails(changes.next(), Errc::cancelled));
  EXPECT_TRUE(fails(client.list_tools(), Errc::cancelled));
}

#ifdef __cpp_exceptions
TEST_F(Client, what_a_callback_throws_goes_to_on_exception) {
  const Mailbox<std::exception_ptr> thrown;
  const auto throws = [](auto &&...) { throw std::range_error("oops"); };
  const auto expect_caught = [&] { EXPECT_THROW(std::rethrow_exception(thrown.take()), std::range_error); };
  options.on_exception = thrown;
  options.on_input = throws;
  options.on_close = throws;
  const auto client = open_mirror(options);

  EXPECT_TRUE(fails(client.call_tool("greet"), Errc::cancelled));
  expect_caught();

  ASSERT_TRUE(succeeds(client.list_tools_async(throws)));
  expect_caught();

  mcp::CallOptions with_progress;
  with_progress.on_progress = throws;
  EXPECT_TRUE(succeeds(client.call_tool("count_to_two", "", with_progress)));
  expect_caught();
  expect_caught();

  client.close();
  expect_caught();
}

TEST_F(Client, events_go_on_after_a_throw_even_if_on_exception_throws_too) {
  options.on_exception = [](std::exception_ptr thrown) { std::rethrow_exception(thrown); };
  const auto client = mcp::Client::stdio(sprint_server, options).value();
  const auto changes = client.listen({{board}}).value();
  const Mailbox<mcp::Event> events;
  const auto keep_and_throw = [events](mcp::Event event) {
    events(std::move(event));
    throw 1;
  };
  ASSERT_TRUE(succeeds(changes.for_each_async(keep_and_throw, [](Ending) { throw 2; })));

  touch(client, board, 2);
  EXPECT_EQ(events.take().uri(), board + "/0");
  EXPECT_EQ(events.take().uri(), board + "/1");
}
#endif
