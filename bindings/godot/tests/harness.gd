@tool
extends Node
# Runs the test_ functions of a script that extends this one, and ends Godot. A script error only ends the function
# that it is in, so packaged.py also fails on any error in Godot's output.

const SPRINT := "board://sprint"


# Records a watch's signals, so that a test can wait for one that has already come.
class Recorder:
	var _watch: McpWatch
	var _waiting := []

	func _init(watch: McpWatch) -> void:
		_watch = watch
		watch.changed.connect(func(uri, result): _waiting.append({"is": "changed", "uri": uri, "result": result}))
		watch.list_changed.connect(func(list, result): _waiting.append({"is": "list", "list": list, "result": result}))
		watch.removed.connect(func(uri): _waiting.append({"is": "removed", "uri": uri}))
		watch.failed.connect(func(uri, error): _waiting.append({"is": "failed", "uri": uri, "error": error}))
		watch.synced.connect(func(): _waiting.append({"is": "synced"}))
		watch.offline.connect(func(error): _waiting.append({"is": "offline", "error": error}))

	# Skips to the next signal of this name.
	func next(wanted: String) -> Dictionary:
		while _waiting.is_empty() or _waiting[0]["is"] != wanted:
			if _waiting.pop_front() == null:
				await _watch.get_tree().process_frame
		return _waiting.pop_front()


func _ready() -> void:
	for method in get_method_list():
		if method.name.begins_with("test_"):
			await call(method.name)
			print("finished ", method.name)
			for child in get_children():
				remove_child(child)
				child.queue_free()
	await get_tree().process_frame
	get_tree().quit()


func expect(actual: Variant, expected: Variant) -> void:
	if actual != expected:
		push_error("%s is not %s" % [var_to_str(actual), var_to_str(expected)])


func until(condition: Callable) -> void:
	while not condition.call():
		await get_tree().process_frame


func add(parent: Node, node: Node, properties := {}) -> Node:
	for property: String in properties:
		node.set(property, properties[property])
	parent.add_child(node)
	return node


# `variable` names the server's launcher in the environment.
func client_of(variable := "BOARD_SERVER", properties := {}) -> McpClient:
	return add(self, McpClient.new(), properties.merged({"command": PackedStringArray([OS.get_environment(variable)])}))


func watch_of(client: McpClient, uris := [SPRINT], properties := {}) -> McpWatch:
	return add(client, McpWatch.new(), properties.merged({"uris": PackedStringArray(uris)}))
