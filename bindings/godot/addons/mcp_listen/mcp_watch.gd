@tool
class_name McpWatch
extends Node
## Follows resources on an [McpClient]'s server, through restarts and outages.
##
## On each connection it emits [signal changed] for every resource and then [signal synced], so the code that handles a
## change also does the first load and catches up after a gap. It starts on its first frame in the tree.
## [codeblock]
## func _on_watch_changed(uri: String, result: McpResult) -> void:
##     var image := Image.new()
##     if image.load_png_from_buffer(result.data) == OK:
##         $Sprite2D.texture = ImageTexture.create_from_image(image)
## [/codeblock]

## A resource is new or has changed, or may have. With [member fetch], [param result] has its contents.
signal changed(uri: String, result: McpResult)
## A resource under [member prefixes] has gone.
signal removed(uri: String)
## One of the server's [member lists] has changed. With [member fetch], [param result] has its entries.
signal list_changed(list: List, result: McpResult)
## A resource could not be read, or a list if [param uri] is empty. The watch goes on.
signal failed(uri: String, error: McpError)
## The watch is connected, and has reported every resource since.
signal synced
## Changes may go unseen until the next [signal synced]. The watch connects again by itself, unless a property is wrong.
signal offline(error: McpError)

## The lists that a server keeps.
enum List {
	TOOLS = 1, ## Its tools.
	PROMPTS = 2, ## Its prompts.
	RESOURCES = 4, ## Its resources.
}

const _Connection := preload("connection.gd")
const _LISTS_BY_EVENT := {
	McpNative.MCP_EVENT_TOOLS_LIST_CHANGED: List.TOOLS,
	McpNative.MCP_EVENT_PROMPTS_LIST_CHANGED: List.PROMPTS,
	McpNative.MCP_EVENT_RESOURCES_LIST_CHANGED: List.RESOURCES,
}

## The client to use. If it is not set, the parent.
@export var client: McpClient:
	set(value):
		client = value
		update_configuration_warnings()
## The resources to follow. While the watch runs, use [method add] and [method remove].
@export var uris: PackedStringArray
## Also follow each listed resource whose URI starts with one of these, as resources come and go.
@export var prefixes: PackedStringArray
## The lists to follow.
@export_flags("Tools", "Prompts", "Resources") var lists := 0
## Whether the signals carry the current contents.
@export var fetch := true
## With [member fetch]: emit nothing for contents that are as last delivered, not even after a gap.
@export var skip_unchanged := true
## Whether the watch also runs while the scene is edited.
@export var run_in_editor := false:
	set(value):
		run_in_editor = value
		if Engine.is_editor_hint():
			restart()
## Further options, by the names that [code]mcp_watch_options[/code] has in the C header, such as
## [code]{"poll_interval_ms": 500}[/code].
@export var options: Dictionary

var _connection: _Connection
var _id: int
var _handle: int


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS


# Unlike _process, this still runs if a script extends the class. The watch processes only while it waits to start.
func _notification(what: int) -> void:
	match what:
		NOTIFICATION_ENTER_TREE:
			restart()
		NOTIFICATION_EXIT_TREE:
			_stop()
		NOTIFICATION_INTERNAL_PROCESS:
			_start()


func _get_configuration_warnings() -> PackedStringArray:
	return [] if _find_client() else ["Make this node a child of an McpClient, or set its Client."]


## Follows one more resource, with no gap for the others.
func add(uri: String) -> void:
	if uri not in uris:
		uris.append(uri)
	_edit(uri, true)


## Stops following a resource of [member uris].
func remove(uri: String) -> void:
	while uri in uris:
		uris.remove_at(uris.find(uri))
	_edit(uri, false)


## For a loading bar: [code]items[/code] that are followed, those still [code]pending[/code], and those
## [code]failing[/code]. A collection counts once its list has come, so wait for [signal synced] and not for zero.
func get_counts() -> Dictionary:
	return McpNative.count_items(_open_handle())


## Starts afresh on the next frame. The properties are read only then, so call this after changing them.
func restart() -> void:
	_stop()
	set_process_internal(run_in_editor or not Engine.is_editor_hint())


func _find_client() -> McpClient:
	return client if is_instance_valid(client) else get_parent() as McpClient


func _open_handle() -> int:
	return _handle if _connection and _connection.is_open() else 0


func _start() -> void:
	var found := _find_client()
	if not found:
		set_process_internal(false)
		_refuse({"status": McpError.Status.INVALID, "message": "the watch has no McpClient"})
		return
	_connection = found._open()
	if not _connection:
		return
	set_process_internal(false)
	var filter := {
		"uris": uris,
		"tools_list_changed": lists & List.TOOLS != 0,
		"prompts_list_changed": lists & List.PROMPTS != 0,
		"resources_list_changed": lists & List.RESOURCES != 0,
	}
	var given := options.merged({"prefixes": prefixes, "fetch": fetch, "skip_unchanged": fetch and skip_unchanged})
	# It stays a listener even if it cannot start, so that it tries again when the client reconnects.
	_id = _connection.add_listener(_on_message)
	var outcome := _connection.with_handle(func(handle: int): return McpNative.open_watch(handle, _id, filter, given))
	_handle = outcome.handle
	if outcome.has("error"):
		_refuse(outcome.error)


# A wrong property is the programmer's to mend, so it is shown even if nothing is connected to the signal.
func _refuse(error: Dictionary) -> void:
	push_error("%s cannot start: %s" % [name, error.message])
	offline.emit(McpError.new(error))


func _stop() -> void:
	if _connection:
		McpNative.close_watch(_open_handle())
		_connection.remove_listener(_id)
	_connection = null


func _edit(uri: String, is_added: bool) -> void:
	if _open_handle():
		var outcome: Dictionary = McpNative.edit_watch(_handle, {"uris": [uri]}, is_added)
		if outcome.has("error"):
			failed.emit(uri, McpError.new(outcome.error))


func _on_message(message: Dictionary) -> void:
	var result := McpResult.new(message)
	var uri: String = message.get("uri", "")
	if message.has("is_closing"):
		restart()
		# The client may be leaving the tree, which no handler may change just now.
		offline.emit.call_deferred(result.error)
	elif message.has("is_last") or message.kind == McpNative.MCP_EVENT_OFFLINE:
		offline.emit(result.error)
	elif message.kind == McpNative.MCP_EVENT_SYNCED:
		synced.emit()
	elif message.kind == McpNative.MCP_EVENT_RESOURCE_REMOVED:
		removed.emit(uri)
	elif result.error:
		failed.emit(uri, result.error)
	elif message.kind == McpNative.MCP_EVENT_RESOURCE_UPDATED:
		changed.emit(uri, result)
	elif message.kind in _LISTS_BY_EVENT:
		list_changed.emit(_LISTS_BY_EVENT[message.kind], result)
