-- Fetching watches on Neovim's own loop: each server's client is pumped when its descriptor is readable.
local ffi = require("ffi")
local library = require("mcp_watch.library")
local C = library.C

---@class Update
---@field status? "live"|"offline"|"ended"
---@field uri? string
---@field text? string
---@field problem? string

---@class Connection
---@field client ffi.cdata*
---@field poller uv.uv_poll_t
---@field watches integer

local connections = {} ---@type table<string, Connection>
local handlers = {} ---@type table<integer, fun(update: Update)>
local arrived = {} ---@type { id: integer, update: Update }[]
local last_id = 0

local statuses = { [C.MCP_EVENT_SYNCED] = "live", [C.MCP_EVENT_OFFLINE] = "offline" }

---@return string
local function text_of(result)
  local parts = {}
  for index = 0, tonumber(result.count) - 1 do
    local item = result.items[index]
    parts[index + 1] = item.is_text and ffi.string(item.data, item.size) or ("[%d bytes]"):format(tonumber(item.size))
  end
  return table.concat(parts, "\n")
end

---@return Update
local function update_of(event)
  return {
    status = statuses[event.kind],
    uri = event.uri ~= nil and ffi.string(event.uri) or nil,
    text = event.result ~= nil and text_of(event.result) or nil,
    problem = event.error ~= nil and ffi.string(event.error.message) or nil,
  }
end

-- It only copies. A Lua error must not unwind through the library, so handlers run once the poll has returned.
local on_event = ffi.cast("mcp_event_fn", function(user, status, event, err)
  local id = tonumber(ffi.cast("intptr_t", user))
  if handlers[id] then
    local update = status == C.MCP_OK and update_of(event) or { status = "ended", problem = ffi.string(err.message) }
    table.insert(arrived, { id = id, update = update })
  end
  return true
end)

---@param connection Connection
local function pump_when_readable(connection)
  -- libuv's callbacks may not touch buffers, so the pump is scheduled. Until it runs, the descriptor stays readable.
  connection.poller:start("r", function()
    connection.poller:stop()
    vim.schedule(function()
      if connection.poller:is_closing() then
        return
      end
      C.mcp_client_poll(connection.client, 0, 0, nil)
      pump_when_readable(connection)
      while #arrived > 0 do
        local next = table.remove(arrived, 1)
        if handlers[next.id] then
          handlers[next.id](next.update)
        end
      end
    end)
  end)
end

---@param server string
---@return Connection
local function connect(server)
  local options = library.options("mcp_client_options", { callbacks = C.MCP_CALLBACKS_PUMP })
  local client = server:match("^https?://") and library.call("mcp_client", "mcp_client_open_http", server, options)
    or library.call("mcp_client", "mcp_client_open_config", vim.g.mcp_watch_config or ".mcp.json", server, options)
  local connection = { client = client, poller = vim.uv.new_poll(tonumber(C.mcp_client_fd(client))), watches = 0 }
  pump_when_readable(connection)
  return connection
end

---@param server string
local function release(server)
  local connection = connections[server]
  connection.watches = connection.watches - 1
  if connection.watches == 0 then
    connections[server] = nil
    connection.poller:close()
    C.mcp_client_close(connection.client)
  end
end

local M = {}

--- Calls `handler` with each update until the function that it returns is called.
---@param server string a URL, or a name in the config file
---@param uri string
---@param handler fun(update: Update)
---@return fun()
function M.start(server, uri, handler)
  local connection = connections[server] or connect(server)
  connections[server], connection.watches = connection, connection.watches + 1

  local uris = ffi.new("const char *[1]", { uri })
  local filter = ffi.new("mcp_filter", { uris = uris, uri_count = 1 })
  local options = library.options("mcp_watch_options", { fetch = true })
  local started, watch = pcall(library.call, "mcp_sub", "mcp_watch", connection.client, filter, options)
  if not started then
    release(server)
    error(watch, 0)
  end

  last_id = last_id + 1
  local id = last_id
  handlers[id] = handler
  C.mcp_sub_next_cb(watch, on_event, ffi.cast("void *", id), nil)
  return function()
    handlers[id] = nil
    C.mcp_sub_close(watch)
    release(server)
  end
end

-- LuaJIT allows a callback into Lua only from a C call that it has not compiled.
jit.off(true, true)

return M
