@tool
class_name McpError
extends RefCounted
## Why a request failed, or why a watch is offline.

## The kinds of failure.
enum Status {
	TIMEOUT = McpNative.MCP_TIMEOUT, ## The server did not answer in time.
	CLOSED = McpNative.MCP_CLOSED, ## The server ended a watch's stream.
	LOST = McpNative.MCP_LOST, ## The stream or the server went away.
	UNSUPPORTED = McpNative.MCP_UNSUPPORTED, ## No version of the protocol is shared with the server.
	CANCELLED = McpNative.MCP_CANCELLED, ## The client left the tree or reconnected.
	REJECTED = McpNative.MCP_REJECTED, ## The server refused.
	UNAUTHORIZED = McpNative.MCP_UNAUTHORIZED, ## The server wants credentials: see [member needs_sign_in].
	UNREACHABLE = McpNative.MCP_UNREACHABLE, ## There is no connection, or the command did not start.
	PROTOCOL = McpNative.MCP_PROTOCOL, ## The answer was not MCP.
	LIMIT = McpNative.MCP_LIMIT, ## A limit was passed.
	INVALID = McpNative.MCP_INVALID, ## A bad property or argument.
	INTERNAL = McpNative.MCP_INTERNAL, ## A bug in the library.
	NOT_FOUND = McpNative.MCP_NOT_FOUND, ## The server has no such resource.
}

## The kind of failure.
var status := Status.INTERNAL
## For a person: what failed and why. It never holds a secret.
var message: String
## The code of the server's JSON-RPC error, or 0.
var rpc_code: int
## The status of the HTTP response, or 0.
var http_status: int
## The data of the server's JSON-RPC error, as JSON.
var data_json: String
## Whether the cause may pass by itself.
var retryable: bool
## Whether [method McpClient.sign_in] can mend this.
var needs_sign_in: bool


func _init(fields := {}) -> void:
	for field: String in fields:
		set(field, fields[field])


func _to_string() -> String:
	return message
