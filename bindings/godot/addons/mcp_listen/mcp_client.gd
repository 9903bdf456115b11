@tool
class_name McpClient
extends Node
## A client of one Model Context Protocol server.
##
## Set one of [member url], [member command] and [member config_file]. The client connects when it is first used, and
## closes when it leaves the tree. It never blocks a frame. To follow resources, give it an [McpWatch] as a child.
## [br][br]
## Each request returns a signal that is emitted once with an [McpResult], even if the client is freed first.
## [codeblock]
## var result: McpResult = await $McpClient.call_tool("complete_task", {"board": "sprint", "task": "ship"})
## print(result.error if result.error else result.text)
## [/codeblock]

## A line of the library's log, of the server's, or of the server's standard error. [param level] is 1 for an error, 2
## for a warning, 3 for information and 4 for detail.
signal logged(level: int, line: String)
## During [method sign_in]: the user has to visit [param url], and to enter [param user_code] there unless it is empty.
signal sign_in_requested(url: String, user_code: String)

const _Connection := preload("connection.gd")

## The server's URL, such as [code]http://127.0.0.1:8765/mcp[/code].
@export var url: String
## A program and its arguments, for a server that runs as a child process. No shell reads them.
@export var command: PackedStringArray
## A config file of Claude, Cursor, VS Code or the like. A [code]res://[/code] path works only in the editor.
@export_global_file var config_file: String
## Which server of [member config_file] to use, if it has several.
@export var config_server: String
## How long a request may take. Zero is for ever.
@export_range(0, 600, 0.1, "or_greater", "suffix:s") var timeout := 60.0
## How much of a frame the signals of this client and its watches may take. At least one is emitted if any is due.
@export_range(0, 16, 0.1, "or_greater", "suffix:ms") var frame_budget := 2.0
## Whether [method sign_in] opens the user's browser, through [method OS.shell_open].
@export var open_browser := true
## Further options, by the names that [code]mcp_client_options[/code] has in the C header, such as
## [code]{"headers": {"X-Team": "red"}, "cwd": "/srv", "oauth": {"scopes": "read"}}[/code]. They are saved with the
## scene, so set secrets from a script.
@export var options: Dictionary

var _connection: _Connection
# Unlike is_inside_tree(), this is false while the node is leaving.
var _is_in_tree := false


class _Call:
	signal finished(result: McpResult)

	# For when nothing awaits the signal yet, or the tree is in the middle of a change. The argument keeps this alive.
	func finish_soon(result: McpResult) -> void:
		_finish.call_deferred(result, self)

	func _finish(result: McpResult, _kept: _Call) -> void:
		finished.emit(result)


func _init() -> void:
	# A pause menu may await a request too.
	process_mode = Node.PROCESS_MODE_ALWAYS


# Unlike _process, this still runs if a script extends the class.
func _notification(what: int) -> void:
	match what:
		NOTIFICATION_ENTER_TREE:
			_is_in_tree = true
		NOTIFICATION_EXIT_TREE:
			_is_in_tree = false
			reconnect()
		NOTIFICATION_INTERNAL_PROCESS:
			# A handler may drop the member, and so this reference keeps the connection alive.
			var connection := _connection
			if connection and connection.is_open():
				connection.poll(Time.get_ticks_usec() + roundi(frame_budget * 1000))
			else:
				reconnect()


## Reads a resource.
func read_resource(uri: String) -> Signal:
	return _request("mcp_read_resource_cb", [uri])


## Calls a tool, and follows its task if the server makes one. If the tool runs and fails,
## [member McpResult.is_error] says so.
func call_tool(tool_name: String, arguments := {}) -> Signal:
	return _request("mcp_call_tool_cb", [tool_name, _to_json(arguments)])


## Gets a prompt's messages.
func get_prompt(prompt_name: String, arguments := {}) -> Signal:
	return _request("mcp_get_prompt_cb", [prompt_name, _to_json(arguments)])


## Lists the tools, from all pages.
func list_tools() -> Signal:
	return _request("mcp_list_tools_cb")


## Lists the prompts, from all pages.
func list_prompts() -> Signal:
	return _request("mcp_list_prompts_cb")


## Lists the resources, from all pages.
func list_resources() -> Signal:
	return _request("mcp_list_resources_cb")


## Lists the resource templates, from all pages.
func list_resource_templates() -> Signal:
	return _request("mcp_list_resource_templates_cb")


## Sends any other request. The answer is in [member McpResult.structured].
func request(method: String, params := {}) -> Signal:
	return _request("mcp_request_cb", [method, _to_json(params)])


## Signs the user in with OAuth, and keeps the grant for later runs. Watches then resume. No browser opens if the kept
## grant still serves, or the server wants none. The result has only an [member McpResult.error], if it failed.
func sign_in() -> Signal:
	return _call(func(handle: int, id: int): return McpNative.sign_in(handle, id))


## Revokes and deletes the kept grant. The result is as for [method sign_in].
func sign_out() -> Signal:
	return _call(func(handle: int, id: int): return McpNative.sign_out(handle, id))


## Makes every watch that is waiting to connect again try at once, as when the network is back.
func retry_now() -> void:
	if _connection and _connection.is_open():
		_connection.with_handle(func(handle: int): return McpNative.retry_now(handle))


## Cancels the requests and drops the connection. The next request or watch opens a new one. The server's properties
## and [member options] are read only then, so call this after changing them.
func reconnect() -> void:
	var dropped := _connection
	_connection = null
	set_process_internal(false)
	if dropped:
		dropped.close()


# Null outside the tree, where nothing would poll.
func _open() -> _Connection:
	if _connection and not _connection.is_open():
		reconnect()
	if _is_in_tree and not _connection:
		var server := [url, command, ProjectSettings.globalize_path(config_file), config_server]
		server = server.map(func(property): return null if property.is_empty() else property)
		# The name also keeps this project's grants apart from those of others that the same Godot runs.
		var project: String = ProjectSettings.get_setting("application/config/name", "")
		_connection = _Connection.new(server, options.merged({"name": project} if project else {}), _on_log)
		set_process_internal(true)
	return _connection


func _request(function: String, arguments := []) -> Signal:
	var call_options := {"timeout_ms": ceili(timeout * 1000) if timeout > 0 else -1}
	return _call(func(handle: int, id: int): return McpNative.request(handle, id, function, arguments, call_options))


# `start` takes the client's handle and the call's id.
func _call(start: Callable) -> Signal:
	var pending := _Call.new()
	var outcome := {"error": {"status": McpError.Status.INVALID, "message": "the client is not in the tree"}}
	var connection := _open()
	if connection:
		var id := connection.add_listener(_on_call_message.bind(pending))
		outcome = connection.with_handle(start.bind(id))
		if outcome.has("error"):
			connection.remove_listener(id)
	if outcome.has("error"):
		pending.finish_soon(McpResult.new(outcome))
	return pending.finished


func _on_call_message(message: Dictionary, pending: _Call) -> void:
	if message.has("is_closing"):
		pending.finish_soon(McpResult.new(message))
	elif message.has("is_last"):
		pending.finished.emit(McpResult.new(message))
	else:
		_show_sign_in(message.url, message.user_code)


func _show_sign_in(sign_in_url: String, user_code: String) -> void:
	# The library gives only a URL that is https, or http on loopback.
	if open_browser:
		OS.shell_open(sign_in_url)
	sign_in_requested.emit(sign_in_url, user_code)


func _on_log(message: Dictionary) -> void:
	logged.emit(message.level, message.line)


static func _to_json(object: Dictionary) -> String:
	return JSON.stringify(object, "", false, true)
