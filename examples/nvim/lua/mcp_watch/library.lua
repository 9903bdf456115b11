-- The C library. `make nvim` puts it in lib/, beside the declarations that it makes from the header.
local ffi = require("ffi")

---@param pattern string
---@return string
local function built_file(pattern)
  return vim.api.nvim_get_runtime_file(pattern, false)[1] or error("build this plugin with `make nvim`", 0)
end

ffi.cdef(table.concat(vim.fn.readfile(built_file("lib/mcp_listen.cdef")), "\n"))

local M = { C = ffi.load(built_file("lib/libmcp_listen.*")) }

--- Calls a function whose last parameters are a result to fill in and an error, and raises that error.
---@param result_type string
---@param name string
---@return ffi.cdata*
function M.call(result_type, name, ...)
  local result, err = ffi.new(result_type .. "[1]"), ffi.new("mcp_error *[1]")
  local arguments, count = { ... }, select("#", ...)
  arguments[count + 1], arguments[count + 2] = result, err
  if M.C[name](unpack(arguments, 1, count + 2)) ~= M.C.MCP_OK then
    local message = ffi.string(err[0].message)
    M.C.mcp_error_free(err[0])
    error(message, 0)
  end
  return ffi.new(result_type, result[0]) -- A copy: result[0] alone would not keep its array alive.
end

--- An options struct, with its size set.
---@param struct string
---@param fields table
---@return ffi.cdata*
function M.options(struct, fields)
  return ffi.new(struct, vim.tbl_extend("error", fields, { size = ffi.sizeof(struct) }))
end

return M
