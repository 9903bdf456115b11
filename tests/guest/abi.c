/* What a program that is already compiled depends on. Entries may be added, and a struct may grow where the header
 * allows it. Nothing else may change. The layouts are those of 64-bit systems. */
#include "support/board.h"

#define AT(field, offset, bytes) \
  (offsetof(pinned, field) == (offset) && sizeof((pinned *)0)->field == (bytes) ? 0 : (FAIL("%s has moved", #field), 0))
#define LAYOUT(type, bytes, ...)   \
  do {                             \
    typedef type pinned;           \
    CHECK_EQ(sizeof(type), bytes); \
    (void)(int[]){__VA_ARGS__};    \
  } while (0)

TEST(struct_layouts_are_pinned) {
  LAYOUT(mcp_error, 56, AT(status, 0, 4), AT(message, 8, 8), AT(rpc_code, 16, 4), AT(http_status, 20, 4),
         AT(data_json, 24, 8), AT(retryable, 32, 1), AT(retry_after_ms, 36, 4), AT(needs_sign_in, 40, 1),
         AT(challenge, 48, 8));
  LAYOUT(mcp_header, 16, AT(name, 0, 8), AT(value, 8, 8));
  LAYOUT(mcp_env_var, 16, AT(name, 0, 8), AT(value, 8, 8));
  LAYOUT(mcp_reply, 8, AT(id, 0, 8));
  LAYOUT(mcp_client_options, 224, AT(size, 0, 8), AT(callbacks, 8, 4), AT(headers, 16, 8), AT(header_count, 24, 8),
         AT(max_pending_events, 32, 8), AT(max_message_bytes, 40, 8), AT(max_cache_bytes, 48, 8), AT(no_cache, 56, 1),
         AT(inherit_env, 57, 1), AT(log_level, 60, 4), AT(name, 64, 8), AT(version, 72, 8), AT(revision, 80, 8),
         AT(env, 88, 8), AT(env_count, 96, 8), AT(cwd, 104, 8), AT(ca_file, 112, 8), AT(cert_file, 120, 8),
         AT(key_file, 128, 8), AT(proxy, 136, 8), AT(capabilities_json, 144, 8), AT(on_log, 152, 8),
         AT(on_token, 160, 8), AT(on_input, 168, 8), AT(on_close, 176, 8), AT(user, 184, 8),
         AT(workspace_folder, 192, 8), AT(config_inputs, 200, 8), AT(config_input_count, 208, 8),
         AT(oauth, 216, 8));
  LAYOUT(mcp_oauth_param, 16, AT(name, 0, 8), AT(value, 8, 8));
  LAYOUT(mcp_oauth_options, 136, AT(size, 0, 8), AT(store_dir, 8, 8), AT(store_key, 16, 8), AT(store_key_size, 24, 8),
         AT(client_id, 32, 8), AT(client_secret, 40, 8), AT(private_key_pem, 48, 8), AT(private_key_id, 56, 8),
         AT(client_metadata_url, 64, 8), AT(issuer, 72, 8), AT(metadata_issuer, 80, 8), AT(redirect_uri, 88, 8),
         AT(scopes, 96, 8), AT(resource, 104, 8), AT(params, 112, 8), AT(param_count, 120, 8), AT(grant, 128, 4),
         AT(no_store, 132, 1), AT(assume_pkce, 133, 1), AT(allow_private_addresses, 134, 1));
  LAYOUT(mcp_client, 8, AT(id, 0, 8));
  LAYOUT(mcp_item, 120, AT(uri, 0, 8), AT(name, 8, 8), AT(description, 16, 8), AT(mime_type, 24, 8), AT(data, 32, 8),
         AT(size, 40, 8), AT(is_text, 48, 1), AT(title, 56, 8), AT(kind, 64, 8), AT(role, 72, 8),
         AT(schema_json, 80, 8), AT(output_schema_json, 88, 8), AT(last_modified, 96, 8), AT(resource_size, 104, 8),
         AT(read_only, 112, 1), AT(destructive, 113, 1), AT(idempotent, 114, 1), AT(open_world, 115, 1));
  LAYOUT(mcp_server, 40, AT(name, 0, 8), AT(version, 8, 8), AT(revision, 16, 8), AT(instructions, 24, 8),
         AT(capabilities_json, 32, 8));
  LAYOUT(mcp_result, 56, AT(items, 0, 8), AT(count, 8, 8), AT(is_error, 16, 1), AT(server, 24, 8),
         AT(structured_json, 32, 8), AT(total, 40, 8), AT(has_more, 48, 1));
  LAYOUT(mcp_cancel, 8, AT(id, 0, 8));
  LAYOUT(mcp_call_options, 64, AT(size, 0, 8), AT(timeout_ms, 8, 4), AT(bypass_cache, 12, 1), AT(on_progress, 16, 8),
         AT(progress_user, 24, 8), AT(cancel, 32, 8), AT(on_task, 40, 8), AT(task_user, 48, 8), AT(tag, 56, 8));
  LAYOUT(mcp_filter, 24, AT(tools_list_changed, 0, 1), AT(prompts_list_changed, 1, 1), AT(resources_list_changed, 2, 1),
         AT(uris, 8, 8), AT(uri_count, 16, 8));
  LAYOUT(mcp_event, 40, AT(kind, 0, 4), AT(uri, 8, 8), AT(resync, 16, 1), AT(result, 24, 8), AT(error, 32, 8));
  LAYOUT(mcp_sub, 8, AT(id, 0, 8));
  LAYOUT(mcp_watch_options, 48, AT(size, 0, 8), AT(fetch, 8, 1), AT(skip_unchanged, 9, 1), AT(no_polling, 10, 1),
         AT(poll_interval_ms, 12, 4), AT(min_backoff_ms, 16, 4), AT(max_backoff_ms, 20, 4), AT(prefixes, 24, 8),
         AT(prefix_count, 32, 8), AT(max_fetch_bytes, 40, 8));
}

#define NUMBERED_FROM(first, ...)                                                        \
  do {                                                                                   \
    const int32_t values[] = {__VA_ARGS__};                                              \
    for (size_t i = 0; i < COUNT(values); i++) CHECK_EQ(values[i], (first) + (int32_t)i); \
  } while (0)

TEST(the_numbers_of_enums_are_pinned) {
  NUMBERED_FROM(0, MCP_OK, MCP_TIMEOUT, MCP_CLOSED, MCP_LOST, MCP_UNSUPPORTED, MCP_CANCELLED, MCP_REJECTED,
                MCP_UNAUTHORIZED, MCP_UNREACHABLE, MCP_PROTOCOL, MCP_LIMIT, MCP_INVALID, MCP_INTERNAL, MCP_NOT_FOUND);
  NUMBERED_FROM(0, MCP_CALLBACKS_THREADS, MCP_CALLBACKS_PUMP, MCP_CALLBACKS_INLINE);
  NUMBERED_FROM(0, MCP_LOG_DEFAULT, MCP_LOG_ERROR, MCP_LOG_WARN, MCP_LOG_INFO, MCP_LOG_DEBUG);
  NUMBERED_FROM(1, MCP_EVENT_TOOLS_LIST_CHANGED, MCP_EVENT_PROMPTS_LIST_CHANGED, MCP_EVENT_RESOURCES_LIST_CHANGED,
                MCP_EVENT_RESOURCE_UPDATED, MCP_EVENT_SYNCED, MCP_EVENT_OFFLINE, MCP_EVENT_RESOURCE_REMOVED);
  NUMBERED_FROM(0, MCP_REF_PROMPT, MCP_REF_TEMPLATE);
  NUMBERED_FROM(0, MCP_GRANT_CODE, MCP_GRANT_DEVICE, MCP_GRANT_CLIENT_CREDENTIALS);
  CHECK_EQ(MCP_FOREVER, -1);
}

TEST(the_shared_library_exports_exactly_the_pinned_symbols) {
  CHECK_EQ(system("LC_ALL=C nm -D --defined-only '" SHARED_LIBRARY "' | cut -d ' ' -f 3 | diff '" EXPORTS "' -"), 0);
}
