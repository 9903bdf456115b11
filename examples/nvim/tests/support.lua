-- Servers, waiting and a runner for the plugin's tests.
local library = require("mcp_watch.library")

local M = { server_path = assert(vim.env.SPRINT_SERVER) }
local processes = {}

function M.wait_for(what, condition)
  assert(vim.wait(60000, condition, 5), "gave up waiting for " .. what)
end

function M.equal(seen, expected)
  assert(vim.deep_equal(seen, expected), vim.inspect(seen) .. " is not " .. vim.inspect(expected))
end

local function kill(process)
  process:kill("sigkill")
  process:wait()
end

--- The sprint board over HTTP.
function M.start_server(port)
  local url
  local function read_url(_, output)
    url = url or output and vim.trim(output)
  end
  local process = vim.system({ M.server_path, "--http", port or "0" }, { stdout = read_url })
  table.insert(processes, process)
  M.wait_for("the server's URL", function()
    return url ~= nil
  end)

  local server = { url = url, port = url:match(":(%d+)") }
  function server.kill()
    kill(process)
  end
  function server.call(tool, arguments)
    local client = library.call("mcp_client", "mcp_client_open_http", url, nil)
    local json = vim.json.encode(arguments or vim.empty_dict())
    library.C.mcp_result_free(library.call("mcp_result *", "mcp_call_tool", client, tool, json, nil))
    library.C.mcp_client_close(client)
  end
  return server
end

--- How many of libuv's handles of one type are open.
function M.handles(kind)
  local count = 0
  vim.uv.walk(function(handle)
    count = count + (handle:get_type() == kind and not handle:is_closing() and 1 or 0)
  end)
  return count
end

function M.run(tests)
  local failures = 0
  for name, test in vim.spairs(tests) do
    vim.v.errmsg = ""
    local passed, problem = xpcall(function()
      test()
      vim.cmd("silent %bwipeout!")
      M.equal(vim.v.errmsg, "")
    end, debug.traceback)
    io.write(passed and "ok " or "FAILED ", name, "\n", passed and "" or problem .. "\n")
    failures = failures + (passed and 0 or 1)
  end
  vim.iter(processes):each(kill)
  vim.cmd.cquit({ count = failures })
end

return M
