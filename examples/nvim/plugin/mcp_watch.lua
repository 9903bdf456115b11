vim.api.nvim_create_user_command("McpWatch", function(command)
  local done, problem = false, "usage: McpWatch SERVER URI"
  if #command.fargs == 2 then
    done, problem = pcall(require("mcp_watch").open, unpack(command.fargs))
  end
  if not done then
    vim.notify("McpWatch: " .. problem, vim.log.levels.ERROR)
  end
end, { nargs = "+", desc = "Open a buffer that follows an MCP resource" })
