@tool
extends RefCounted
# One client of the native library, from its opening to its close. It passes each of the library's messages to the call
# or the watch that it belongs to, and sees to it that each of those gets a last one.

const _LOG_ID := 0

var _handle: int
# If it could not be opened: {"error": ...}.
var _failure := {}
var _load_id := _current_load_id()
# Callables that take a message, by the ids of their calls and watches.
var _listeners := {}
var _last_id := _LOG_ID


# A reload of the extension closes its clients, and gives their handles out again.
static func _current_load_id() -> int:
	return McpNative.identify_load(Time.get_ticks_usec())


# `server` is the first four arguments of McpNative.open_client.
func _init(server: Array, options: Dictionary, on_log: Callable) -> void:
	var outcome: Dictionary = McpNative.open_client(server[0], server[1], server[2], server[3], options)
	_handle = outcome.handle
	if outcome.has("error"):
		_failure = outcome
	_listeners[_LOG_ID] = on_log


func is_open() -> bool:
	return not _listeners.is_empty() and _load_id == _current_load_id()


# Gives the id that the listener's messages will carry.
func add_listener(listener: Callable) -> int:
	_last_id += 1
	_listeners[_last_id] = listener
	return _last_id


func remove_listener(id: int) -> void:
	_listeners.erase(id)


# Gives the outcome of `use`, which takes the client's handle, or else why there is none.
func with_handle(use: Callable) -> Dictionary:
	return _failure if _failure else use.call(_handle)


# Passes on messages until none is due or the time has come, and at least one.
func poll(until_usec: int) -> void:
	while is_open():
		var messages = McpNative.poll_client(_handle)
		if messages == null:
			return
		for message: Dictionary in messages:
			_deliver(message)
		if Time.get_ticks_usec() >= until_usec:
			return


func close() -> void:
	var reason := "the client was closed"
	if is_open():
		McpNative.close_client(_handle)
	else:
		reason = "the extension was reloaded"
	var listeners := _listeners
	_listeners = {}
	listeners.erase(_LOG_ID)
	for listener: Callable in listeners.values():
		if listener.is_valid():
			listener.call({"is_closing": true, "error": {"status": McpError.Status.CANCELLED, "message": reason}})


func _deliver(message: Dictionary) -> void:
	var listener: Callable = _listeners.get(message.id, Callable())
	if message.has("is_last"):
		remove_listener(message.id)
	if listener.is_valid():
		listener.call(message)
