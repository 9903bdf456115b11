@tool
class_name McpItem
extends RefCounted
## One part of an [McpResult].
##
## It is a resource's contents, a tool's content block, a prompt's message, or an entry of a list. What the server left
## out is empty.

## A resource's URI, or a template's pattern.
var uri: String
## The name to use in requests.
var name: String
## The name to show to people.
var title: String
## What the item is for.
var description: String
## The media type of [member data].
var mime_type: String
## A content block's type, such as [code]"text"[/code] or [code]"image"[/code].
var kind: String
## Who speaks in a prompt's message.
var role: String
## A blob, already decoded, or text as UTF-8.
var data: PackedByteArray
## Whether [member data] is text.
var is_text: bool
## The contents, if they are text.
var text: String:
	get:
		return data.get_string_from_utf8() if is_text else ""
## A tool's input schema, or a prompt's arguments, as JSON.
var schema_json: String
## The schema of a tool's [member McpResult.structured], as JSON.
var output_schema_json: String
## When a resource last changed, as the server wrote it.
var last_modified: String
## The size in bytes that a list or a link states for a resource, or -1.
var resource_size := -1
## A listed tool says that it changes nothing. This and the next three are only hints.
var read_only: bool
## A listed tool may delete or overwrite.
var destructive: bool
## Repeating a call of a listed tool has no further effect.
var idempotent: bool
## A listed tool may reach outside the server, as a web search does.
var open_world: bool


func _init(fields := {}) -> void:
	for field: String in fields:
		set(field, fields[field])
