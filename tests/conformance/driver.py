"""The client that the conformance suite runs: a small host on the C ABI, given the server's URL as its argument."""

import json
import os
import sys

from support.abi import Grant, McpError
from support.browser import Browser
from support.library import Client, shut_down

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))

SAMPLE_VALUES = {"number": 2, "integer": 2, "string": "text", "boolean": True}


def submit_form_untouched(_method, params, reply):
    """A host shows a form with its defaults filled in. This one's user accepts them."""
    fields = params["requestedSchema"]["properties"]
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    reply.send({"action": "accept", "content": defaults})


def sample_arguments(schema):
    return {name: SAMPLE_VALUES[schema["properties"][name]["type"]] for name in schema.get("required", ())}


def list_tools(client):
    client.list_tools()


def call_every_tool(client):
    for tool in client.list_tools().items:
        assert not client.call_tool(tool.name, sample_arguments(tool.schema)).is_error


def make_the_given_calls(client):
    client.list_tools()
    for call in CONTEXT["toolCalls"]:
        client.call_tool(call["name"], call["arguments"])


def use_everything(client):
    call_every_tool(client)
    for resource in client.list_resources().items:
        client.read(resource.uri)
    for prompt in client.list_prompts().items:
        client.get_prompt(prompt.name)


def echo_the_schema(client):
    schemas = {tool.name: tool.schema for tool in client.list_tools().items}
    client.call_tool("json_schema_echo", {"schema": schemas["json_schema_2020_12_tool"]})


def oauth_options():
    """What a user would type into a host's settings."""
    options = {name: CONTEXT.get(name) for name in ("client_id", "client_secret", "private_key_pem", "issuer")}
    if SCENARIO == "auth/basic-cimd":
        options["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    if SCENARIO.startswith("auth/client-credentials"):
        options["grant"] = Grant.CLIENT_CREDENTIALS
    return options | {"no_store": True}


def sign_in_whenever_asked(client):
    for request in (client.list_tools, lambda: client.call_tool("test-tool")):
        while True:
            try:
                request()
                break
            except McpError as error:
                if not error.needs_sign_in:
                    raise
                client.sign_in(Browser())


PLAYS = {
    "elicitation-sep1034-client-defaults": call_every_tool,
    "http-custom-headers": make_the_given_calls,
    "http-invalid-tool-headers": call_every_tool,
    "http-standard-headers": use_everything,
    "initialize": list_tools,
    "json-schema-2020-12-preservation": echo_the_schema,
    "json-schema-ref-no-deref": list_tools,
    "request-metadata": list_tools,
    "sep-2322-client-request-state": call_every_tool,
    "sse-retry": call_every_tool,
    "tools_call": call_every_tool,
}

if __name__ == "__main__":
    play = sign_in_whenever_asked if SCENARIO.startswith("auth/") else PLAYS[SCENARIO]
    try:
        play(Client.http(sys.argv[1], on_input=submit_form_untouched, oauth=oauth_options()))
    finally:
        shut_down()
