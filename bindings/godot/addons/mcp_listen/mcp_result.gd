@tool
class_name McpResult
extends RefCounted
## A server's answer, or the reason why there is none.

## Why there is no answer, or [code]null[/code].
var error: McpError
## Whether a tool ran and reported failure. Its words are in [member text].
var is_error: bool:
	get:
		return _fields.get("is_error", false)
## A resource's contents, a tool's or a prompt's content blocks, or a list's entries.
var items: Array[McpItem] = []
## The text of all the items that are text, joined by line breaks.
var text: String:
	get:
		var texts := PackedStringArray()
		for item in items:
			if item.is_text:
				texts.append(item.text)
		return "\n".join(texts)
## The bytes of the first item, such as an image file.
var data: PackedByteArray:
	get:
		return items[0].data if items else PackedByteArray()
## A tool's structured result, or all that the server said to [method McpClient.request]. Otherwise [code]null[/code].
## It is not validated against the tool's schema.
var structured: Variant:
	get:
		return JSON.parse_string(_fields.get("json", _fields.get("structured_json", "null")))

var _fields: Dictionary


func _init(message := {}) -> void:
	if message.has("error"):
		error = McpError.new(message.error)
	_fields = message.get("result", {})
	for item: Dictionary in _fields.get("items", []):
		items.append(McpItem.new(item))
