-- Buffers that follow MCP resources.
local watch = require("mcp_watch.watch")

local namespace = vim.api.nvim_create_namespace("mcp_watch")
local following = {} ---@type table<integer, true>

---@param buffer integer
---@param text string
local function show_text(buffer, text)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split((text:gsub("\r?\n$", "")), "\r?\n"))
  vim.bo[buffer].modifiable = false
end

--- Sets b:mcp_status, and says it beside the first line unless all is well.
---@param buffer integer
---@param status string
local function show_status(buffer, status)
  vim.b[buffer].mcp_status = status
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if status ~= "live" then
    vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, { virt_text = { { status, "WarningMsg" } } })
  end
end

---@param buffer integer
---@param uri string
---@return fun(update: Update)
local function follower(buffer, uri)
  local status, read_problem = "connecting", nil
  return function(update)
    if update.status then
      status = update.problem and update.status .. ": " .. update.problem or update.status
    elseif update.uri == uri then -- The server may also report its sub-resources.
      read_problem = update.problem and "stale: " .. update.problem
      if update.text then
        show_text(buffer, update.text)
      end
    end
    show_status(buffer, status == "live" and read_problem or status)
  end
end

---@param buffer integer
---@param server string
---@param uri string
local function follow(buffer, server, uri)
  local stop = watch.start(server, uri, follower(buffer, uri))
  following[buffer] = true

  local options = { buftype = "nofile", swapfile = false, modeline = false, modifiable = false, undolevels = -1 }
  for name, value in pairs(options) do
    vim.bo[buffer][name] = value
  end
  vim.fn.bufload(buffer)
  vim.bo[buffer].buflisted = true
  vim.bo[buffer].filetype = vim.filetype.match({ filename = uri }) or ""
  show_status(buffer, "connecting")

  -- Wiping and deleting both unload first.
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = buffer,
    once = true,
    callback = function()
      following[buffer], vim.b[buffer].mcp_status = nil, nil
      stop()
    end,
  })
end

local M = {}

--- Shows the buffer that follows `uri`, making it if need be.
---@param server string a URL, or a name in the config file
---@param uri string
function M.open(server, uri)
  local buffer = vim.fn.bufadd(("mcp://%s %s"):format(server, uri))
  if not following[buffer] then
    local started, problem = pcall(follow, buffer, server, uri)
    if not started then
      vim.api.nvim_buf_delete(buffer, { force = true })
      error(problem, 0)
    end
  end
  vim.api.nvim_set_current_buf(buffer)
end

return M
