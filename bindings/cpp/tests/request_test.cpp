#include "support.hpp"

using Request = Sprint;

namespace {

constexpr char an_hour[] = R"({"ms":3600000})";

Strings names(const mcp::Result &result) {
  Strings found;
  for (const mcp::Item &item : result) found.emplace_back(item.name);
  return found;
}

} // namespace

TEST_F(Request, items_have_their_fields) {
  const auto image = client.read_resource(logo).value();
  ASSERT_EQ(image.size(), 1u);
  EXPECT_EQ(image[0].uri, logo);
  EXPECT_EQ(image[0].mime_type, "image/png");
  EXPECT_EQ(image[0].data, std::string_view("\x89PNG\0\xff", 6));
  EXPECT_FALSE(image[0].is_text);

  const auto prompt = client.get_prompt("standup", R"({"name":"the bot"})").value();
  EXPECT_EQ(prompt[0].data, "What did the bot finish?");
  EXPECT_EQ(prompt[0].role, "user");
  EXPECT_EQ(prompt[0].kind, "text");
  EXPECT_TRUE(prompt[0].is_text);

  const auto templates = open_mirror().list_resource_templates().value();
  EXPECT_EQ(templates[0].title, "Reads");
  EXPECT_EQ(templates[0].description, "Differs on every read");
}

TEST_F(Request, lists_and_the_server_describe_themselves) {
  EXPECT_EQ(names(*client.list_resources()), (Strings{"sprint", "logo"}));
  EXPECT_EQ(names(*client.list_prompts()), Strings{"standup"});
  for (const mcp::Item &tool : client.list_tools().value()) EXPECT_TRUE(contains(tool.schema_json, "\"object\""));
  EXPECT_TRUE(contains(client.request("prompts/list")->json(), "Ask for news"));

  const auto info = client.server_info().value();
  EXPECT_EQ(info.server().value().name, "sprint-board");
  EXPECT_EQ(info.server().value().version, "1.0.0");
  EXPECT_EQ(info.server().value().revision, "2026-07-28");
  EXPECT_TRUE(contains(info.server().value().capabilities_json, "listChanged"));
}

TEST_F(Request, each_twin_answers_as_its_waiting_form_does) {
  const Answers answers;
  const auto same = [&](const mcp::Expected<> &started, const mcp::Expected<mcp::Result> &waited) {
    ASSERT_TRUE(succeeds(started));
    EXPECT_EQ(answers.take()->json(), waited->json());
  };
  const std::string read_logo = R"({"uri":"board://logo"})", briefly = R"({"ms":0})", who = R"({"name":"the bot"})";
  same(client.read_resource_async(board, answers), client.read_resource(board));
  same(client.call_tool_async("sleep", briefly, answers), client.call_tool("sleep", briefly));
  same(client.get_prompt_async("standup", who, answers), client.get_prompt("standup", who));
  same(client.request_async("resources/read", read_logo, answers), client.request("resources/read", read_logo));
  same(client.list_tools_async(answers), client.list_tools());
  same(client.list_prompts_async(answers), client.list_prompts());
  same(client.list_resources_async(answers), client.list_resources());
  same(client.list_resource_templates_async(answers), client.list_resource_templates());
  same(client.server_info_async(answers), client.server_info());
}

TEST(Fields, tell_of_tools_structured_results_and_links) {
  const auto client = open_mirror();
  const auto tools = client.list_tools().value();
  const auto tool = *std::find_if(tools.begin(), tools.end(), [](const auto &each) { return each.name == "double"; });
  EXPECT_TRUE(contains(tool.output_schema_json, "\"result\""));
  EXPECT_TRUE(tool.read_only && tool.idempotent && !tool.destructive && !tool.open_world);
  EXPECT_EQ(tool.resource_size, std::nullopt);
  EXPECT_EQ(client.call_tool("double", R"({"number":21})")->structured_json(), R"({"result":42})");

  const auto link = client.call_tool("link").value();
  EXPECT_EQ(link[0].resource_size, 12u);
  EXPECT_EQ(link[0].last_modified, "2025-01-12T15:00:58Z");
}

TEST(Templates, are_completed_in_both_forms_and_expanded) {
  const auto client = open_mirror();
  const mcp::Completion asked{mcp::Ref::resource_template, "mirror://reads/{name}", "name", "a", R"({"b":"c"})"};
  const Answers answers;
  ASSERT_TRUE(succeeds(client.complete_async(asked, answers)));
  for (const auto &completed : {client.complete(asked).value(), answers.take().value()}) {
    Strings values;
    for (const mcp::Item &item : completed) values.emplace_back(item.data);
    EXPECT_EQ(values, (Strings{"ref/resource", "name", "a", "c"}));
    EXPECT_EQ(completed.total(), 10u);
    EXPECT_TRUE(completed.has_more());
  }
  EXPECT_EQ(mcp::expand_template(asked.name, R"({"name":"a b"})").value(), "mirror://reads/a%20b");
  EXPECT_TRUE(fails(mcp::expand_template("{"), Errc::invalid));
}

TEST_F(Request, a_refusal_keeps_the_servers_code_and_words_after_the_client_is_gone) {
  const auto refused = open({}).get_prompt("gossip");
  EXPECT_TRUE(fails(refused, Errc::rejected, "no prompt gossip"));
  EXPECT_EQ(refused.error().rpc_code(), -32602);
  EXPECT_FALSE(refused.error().retryable());

  EXPECT_TRUE(contains(open_mirror().read_resource("mirror://nothing").error().data_json(), "mirror://nothing"));
}

TEST_F(Request, a_busy_server_says_when_to_come_back) {
  mcp::ClientOptions options;
  options.headers = {{"Authorization", "Bearer greedy"}};
  const auto refused = open_mirror(options).list_tools();
  EXPECT_EQ(refused.error().http_status(), 429);
  EXPECT_EQ(refused.error().retry_after(), 7s);
}

TEST_F(Request, a_tool_that_reports_failure_is_a_result) {
  EXPECT_TRUE(client.call_tool("complete_task", R"({"board":"sprint","task":"nap"})")->is_error());
}

TEST_F(Request, a_timeout_of_zero_does_not_mean_the_default) {
  EXPECT_TRUE(fails(client.call_tool("sleep", R"({"ms":30000})", {0s}), Errc::timeout));
  EXPECT_TRUE(succeeds(client.call_tool("sleep", R"({"ms":20})", {mcp::forever})));
}

TEST_F(Request, one_token_cancels_calls_of_both_forms) {
  const mcp::Cancel cancel;
  mcp::CallOptions options;
  options.cancel = &cancel;
  const Answers answers;
  ASSERT_TRUE(succeeds(client.call_tool_async("sleep", an_hour, answers, options)));
  std::thread caller([&] { answers(client.call_tool("sleep", an_hour, options)); });

  cancel.fire();
  caller.join();
  EXPECT_TRUE(fails(answers.take(), Errc::cancelled));
  EXPECT_TRUE(fails(answers.take(), Errc::cancelled));
  EXPECT_TRUE(fails(client.listen({{board}}, options), Errc::cancelled));
}

TEST_F(Request, destroying_the_client_cancels_its_calls) {
  const Answers answers;
  ASSERT_TRUE(succeeds(open({}).call_tool_async("sleep", an_hour, answers)));
  ASSERT_FALSE(answers.empty());
  EXPECT_TRUE(fails(answers.take(), Errc::cancelled));
}

TEST_F(Request, a_twin_that_does_not_start_destroys_its_callback_uncalled) {
  const auto captured = std::make_shared<int>();
  const auto started = client.call_tool_async("sleep", "{oops", [captured](auto) { ADD_FAILURE() << "called"; });
  EXPECT_TRUE(fails(started, Errc::invalid));
  EXPECT_EQ(captured.use_count(), 1);
}

TEST(Progress, comes_before_the_result_in_both_forms) {
  const auto client = open_mirror();
  Strings seen;
  mcp::CallOptions options;
  options.on_progress = [&](const mcp::Progress &progress) {
    seen.push_back(
        (testing::Message() << progress.done << '/' << progress.total << ' ' << progress.message).GetString());
  };
  const Answers answers;

  ASSERT_TRUE(succeeds(client.call_tool("count_to_two", "", options)));
  ASSERT_TRUE(succeeds(client.call_tool_async("count_to_two", "", answers, options)));
  ASSERT_TRUE(succeeds(answers.take()));
  EXPECT_EQ(seen, (Strings{"1/2 step 1", "2/2 step 2", "1/2 step 1", "2/2 step 2"}));
}

TEST(Task, outlives_its_client_and_is_taken_up_by_its_id) {
  const HttpServer server(task_server);
  const Mailbox<Strings> reports;
  mcp::CallOptions options;
  options.on_task = [reports](const mcp::TaskStatus &task) {
    reports({std::string(task.id), std::string(task.status), std::string(task.message)});
  };
  const Answers answers;
  const auto first = mcp::Client::http(server.url()).value();
  ASSERT_TRUE(succeeds(first.call_tool_async("bake", "", answers, options)));
  auto report = reports.take();
  while (report[2] != "in the oven") report = reports.take();
  EXPECT_EQ(report[1], "working");
  first.close();
  EXPECT_TRUE(fails(answers.take(), Errc::cancelled));

  const auto second = mcp::Client::http(server.url()).value();
  ASSERT_TRUE(succeeds(second.wait_for_task_async(report[0], answers)));
  ASSERT_TRUE(succeeds(second.call_tool("open_oven")));
  EXPECT_EQ(answers.take()->data(), "baked");
  EXPECT_EQ(second.wait_for_task(report[0])->data(), "baked");
}
