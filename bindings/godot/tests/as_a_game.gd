extends "harness.gd"


func test_requests_are_awaited() -> void:
	var client := client_of()
	expect((await client.read_resource("board://logo")).data, PackedByteArray([0x89, 0x50, 0x4E, 0x47, 0x00, 0xFF]))
	expect((await client.get_prompt("standup", {"name": 'Zoë "Z"'})).text, 'What did Zoë "Z" finish?')
	expect((await client.list_resources()).items.map(func(item): return item.uri), [SPRINT, "board://logo"])
	expect((await client.list_prompts()).items[0].name, "standup")
	expect((await client.list_tools()).items.any(func(item): return item.description == "Tick a task"), true)
	expect((await client.list_resource_templates()).error, null)
	expect((await client.request("prompts/list")).structured.prompts[0].name, "standup")
	expect((await client.call_tool("complete_task", {"board": "sprint", "task": "nap"})).is_error, true)
	expect((await client.read_resource("board://missing")).error.status, McpError.Status.NOT_FOUND)
	expect((await client.get_prompt("gossip")).error.rpc_code, -32602)
	client.timeout = 0.01
	expect((await client.call_tool("sleep", {"ms": 3600000})).error.status, McpError.Status.TIMEOUT)


func test_options_reach_the_library_and_the_log_comes_back() -> void:
	var client := client_of("MIRROR_SERVER", {"options": {"cwd": "/usr", "env": {"GREETING": "héllo"}}})
	var lines := []
	client.logged.connect(func(_level, line): lines.append(line))
	expect((await client.call_tool("directory")).text, "/usr")
	expect((await client.call_tool("variable", {"name": "GREETING"})).text, "héllo")
	expect((await client.call_tool("double", {"number": 21})).structured.result, 42)
	await client.call_tool("complain")
	await until(func(): return "stderr: it is cold in here" in lines)


func test_a_config_file_names_the_server() -> void:
	var servers := {"mcpServers": {"board": {"command": OS.get_environment("BOARD_SERVER")}, "other": {"command": "x"}}}
	var file := FileAccess.open("user://mcp.json", FileAccess.WRITE)
	file.store_string(JSON.stringify(servers))
	file.close()
	var client: McpClient = add(self, McpClient.new(), {"config_file": "user://mcp.json", "config_server": "board"})
	expect((await client.read_resource(SPRINT)).items[0].uri, SPRINT)


func test_bad_properties_are_named() -> void:
	var cases := {
		"colour is not an option": {"colour": "red"},
		"cwd must be text": {"cwd": 7},
		"env must be a Dictionary": {"env": ["A=b"]},
		"max_cache_bytes is out of range": {"max_cache_bytes": -1},
		"no_store must be a bool": {"oauth": {"no_store": "yes"}},
	}
	for words: String in cases:
		expect((await client_of("BOARD_SERVER", {"options": cases[words]}).list_tools()).error.message, words)
	var unset: McpClient = add(self, McpClient.new())
	expect((await unset.list_tools()).error.message, "exactly one of url, command and config_file must be set")
	remove_child(unset)
	expect((await unset.list_tools()).error.message, "the client is not in the tree")
	unset.queue_free()


func test_leaving_the_tree_cancels_a_call() -> void:
	var client := client_of()
	client.queue_free()
	expect((await client.call_tool("sleep", {"ms": 3600000})).error.status, McpError.Status.CANCELLED)


func test_a_watch_follows_changes_and_heals() -> void:
	var client := client_of()
	var watch := watch_of(client, [SPRINT], {"lists": McpWatch.List.TOOLS})
	var signals := Recorder.new(watch)
	await signals.next("synced")
	get_tree().paused = true
	await client.call_tool("complete_task", {"board": "sprint", "task": "design"})
	expect((await signals.next("changed")).result.text, "[x] design\n[ ] build\n[ ] ship")
	get_tree().paused = false
	await client.call_tool("enable_reports")
	expect((await signals.next("list")).list, McpWatch.List.TOOLS)
	watch.add("board://missing")
	expect((await signals.next("failed")).error.status, McpError.Status.NOT_FOUND)
	watch.remove("board://missing")
	expect(watch.uris, PackedStringArray([SPRINT]))
	await until(func(): return watch.get_counts() == {"items": 2, "pending": 0, "failing": 0})

	await client.call_tool("exit")
	expect((await signals.next("offline")).error.retryable, true)
	expect((await signals.next("changed")).result.text, "[ ] design\n[ ] build\n[ ] ship")
	await signals.next("synced")
	client.reconnect()
	expect((await signals.next("offline")).error.status, McpError.Status.CANCELLED)
	await signals.next("synced")


func test_a_collection_is_followed_as_resources_come_and_go() -> void:
	var client := client_of("MIRROR_SERVER")
	var signals := Recorder.new(watch_of(client, [], {"prefixes": PackedStringArray(["assets://"])}))
	await signals.next("synced")
	await client.call_tool("put", {"uri": "assets://large", "size": 2000000})
	expect((await signals.next("changed")).result.data.count("x".unicode_at(0)), 2000000)
	await client.call_tool("drop", {"uri": "assets://large"})
	expect((await signals.next("removed")).uri, "assets://large")


func test_a_frame_keeps_to_its_budget() -> void:
	var uris := range(20).map(func(index): return "board://%d" % index)
	var options := {"fetch": false, "options": {"no_polling": true}}
	var watch := watch_of(client_of("BOARD_SERVER", {"frame_budget": 0}), uris, options)
	var frames := {}
	watch.changed.connect(func(_uri, _result): frames[Engine.get_process_frames()] = true)
	await watch.synced
	expect(frames.size(), uris.size())


func test_requests_leak_nothing() -> void:
	var client := client_of()
	var usage := []
	for batch in 10:
		var results := []
		for index in 100:
			client.read_resource(SPRINT if index % 2 else "board://missing").connect(func(it): results.append(it))
		await until(func(): return results.size() == 100)
		usage.append(OS.get_static_memory_usage())
	expect(usage[-1] - usage[4] < 10000, true)


func test_a_handler_may_remove_the_client() -> void:
	var client := client_of()
	watch_of(client).changed.connect(func(_uri, _result): remove_child(client))
	await until(func(): return not client.is_inside_tree())
	add_child(client)
	expect((await client.list_tools()).error, null)


# packaged.py puts a stand-in for the browser in PATH.
func test_signing_in_opens_the_browser_and_resumes_a_watch() -> void:
	var url: String = (await client_of("MIRROR_SERVER").call_tool("start_guarded")).text
	var client: McpClient = add(self, McpClient.new(), {"url": url, "options": {"oauth": {"no_store": true}}})
	var signals := Recorder.new(watch_of(client, [], {"lists": McpWatch.List.TOOLS}))
	var shown := []
	client.sign_in_requested.connect(func(shown_url, _user_code): shown.append(shown_url))
	expect((await signals.next("offline")).error.needs_sign_in, true)
	expect((await client.sign_in()).error, null)
	expect(shown.size(), 1)
	await signals.next("synced")
	expect((await client.call_tool("enter")).text, "welcome")
	expect((await client.sign_out()).error, null)
	expect((await client.call_tool("enter")).error.status, McpError.Status.UNAUTHORIZED)
