@tool
extends "harness.gd"

const EXTENSION := "res://addons/mcp_listen/mcp_listen.gdextension"


func test_a_watch_runs_only_if_asked() -> void:
	var client := client_of()
	var idle := watch_of(client)
	await watch_of(client, [SPRINT], {"run_in_editor": true}).synced
	expect(idle.get_counts().items, 0)
	idle.run_in_editor = true
	await idle.synced


func test_open_watches_survive_hot_reloads() -> void:
	var clients := [client_of(), client_of()]
	var recorders := clients.map(func(client): return Recorder.new(watch_of(client, [SPRINT], {"run_in_editor": true})))
	for reload in 5:
		for index in clients.size():
			await recorders[index].next("synced")
			await clients[index].call_tool("complete_task", {"board": "sprint", "task": "ship"})
			expect((await recorders[index].next("changed")).result.text, "[ ] design\n[ ] build\n[x] ship")
		var interrupted := []
		clients[0].call_tool("sleep", {"ms": 3600000}).connect(func(result): interrupted.append(result))

		expect(GDExtensionManager.reload_extension(EXTENSION), GDExtensionManager.LOAD_STATUS_OK)
		expect(_threads_of_the_library(), [])
		# The second client opens first, and so may be given the handle that the first one had.
		expect((await clients[1].list_tools()).error, null)
		for recorder: Recorder in recorders:
			expect((await recorder.next("offline")).error.message, "the extension was reloaded")
		await until(func(): return interrupted)
		expect(interrupted[0].error.status, McpError.Status.CANCELLED)


func _threads_of_the_library() -> Array:
	var names := []
	for thread in DirAccess.get_directories_at("/proc/self/task"):
		var file := FileAccess.open("/proc/self/task/%s/comm" % thread, FileAccess.READ)
		names.append(file.get_line() if file else "")
	return names.filter(func(thread_name): return thread_name.begins_with("mcp-"))
