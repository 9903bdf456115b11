local support = dofile(vim.fs.dirname(arg[0]) .. "/support.lua")
local equal, wait_for = support.equal, support.wait_for

local BOARD = "board://sprint"
local FRESH = { "[ ] design", "[ ] build", "[ ] ship" }

local function watch(server, uri)
  vim.cmd.McpWatch(server, uri)
  return vim.api.nvim_get_current_buf()
end

local function lines(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
end

local function wait_for_status(buffer, start)
  wait_for("the status " .. start, function()
    return vim.startswith(vim.b[buffer].mcp_status, start)
  end)
end

local function wait_for_line(buffer, line)
  wait_for(line, function()
    return vim.list_contains(lines(buffer), line)
  end)
end

local function live_buffer(server, uri)
  local buffer = watch(server, uri)
  wait_for_status(buffer, "live")
  return buffer
end

local function warnings(buffer)
  return vim.tbl_map(function(mark)
    return mark[4].virt_text[1][1]
  end, vim.api.nvim_buf_get_extmarks(buffer, -1, 0, -1, { details = true }))
end

local function complete(server, task)
  server.call("complete_task", { board = "sprint", task = task })
end

--- Configures the stdio server "board", and returns a function that says whether it has been sent some text.
local function configure_tapped_server()
  local tap = vim.fn.tempname()
  local board = { command = "sh", args = { "-c", 'tee "$0" | "$1"', tap, support.server_path } }
  vim.g.mcp_watch_config = vim.fn.tempname()
  vim.fn.writefile({ vim.json.encode({ mcpServers = { board = board } }) }, vim.g.mcp_watch_config)
  return function(text)
    return table.concat(vim.fn.readfile(tap)):find(text, 1, true) ~= nil
  end
end

local tests = {}

function tests.a_buffer_follows_its_resource_on_one_descriptor_and_no_timer()
  local server = support.start_server()
  local timers = support.handles("timer")
  local buffer = live_buffer(server.url, BOARD)
  equal(lines(buffer), FRESH)
  vim.api.nvim_win_set_cursor(0, { 3, 2 })

  complete(server, "build")
  wait_for_line(buffer, "[x] build")
  equal(vim.api.nvim_win_get_cursor(0), { 3, 2 })
  equal(vim.bo[buffer].modifiable, false)
  equal({ support.handles("poll"), support.handles("timer") }, { 1, timers })
end

function tests.an_outage_is_shown_until_the_buffer_is_current_again()
  local server = support.start_server()
  complete(server, "ship")
  local buffer = live_buffer(server.url, BOARD)

  server.kill()
  wait_for_status(buffer, "offline: ")
  equal(warnings(buffer), { vim.b[buffer].mcp_status })
  equal(lines(buffer)[3], "[x] ship")

  support.start_server(server.port)
  wait_for_status(buffer, "live")
  equal(lines(buffer), FRESH)
  equal(warnings(buffer), {})
end

function tests.wiping_a_buffer_unsubscribes_and_the_last_one_closes_the_client()
  local was_sent = configure_tapped_server()
  local board, logo = live_buffer("board", BOARD), live_buffer("board", "board://logo")
  equal(lines(logo), { "[6 bytes]" })
  equal(was_sent("notifications/cancelled"), false)

  vim.cmd.bwipeout(board)
  wait_for("the cancellation", function()
    return was_sent("notifications/cancelled")
  end)
  equal(support.handles("poll"), 1)
  vim.cmd.bwipeout(logo)
  equal(support.handles("poll"), 0)
end

function tests.asking_again_gives_the_same_buffer_even_after_it_was_deleted()
  local server = support.start_server()
  local buffer = live_buffer(server.url, BOARD)
  equal(watch(server.url, BOARD), buffer)

  vim.cmd.bdelete(buffer)
  equal(support.handles("poll"), 0)
  equal(live_buffer(server.url, BOARD), buffer)
  equal(lines(buffer), FRESH)
end

function tests.a_missing_resource_is_reported()
  wait_for_status(watch(support.start_server().url, "board://missing"), "stale: ")
end

function tests.a_burst_for_sub_resources_leaves_the_text_alone()
  local server = support.start_server()
  local buffer = live_buffer(server.url, BOARD)
  server.call("touch", { uri = BOARD, count = 500, distinct = true })
  complete(server, "ship")
  wait_for_line(buffer, "[x] ship")
  equal(vim.b[buffer].mcp_status, "live")
end

function tests.a_mistake_is_explained_and_leaves_no_buffer()
  configure_tapped_server()
  local buffers, notify, said = vim.api.nvim_list_bufs(), vim.notify, {}
  vim.notify = function(message)
    table.insert(said, message)
  end
  vim.cmd.McpWatch("chess", BOARD)
  vim.cmd.McpWatch("board")
  vim.notify = notify

  assert(said[1]:find("chess"), said[1])
  assert(said[2]:find("usage"), said[2])
  equal(vim.api.nvim_list_bufs(), buffers)
end

function tests.quitting_with_a_buffer_open_is_clean()
  configure_tapped_server()
  local quit = vim.system({
    vim.v.progpath, "--headless", "--clean",
    "--cmd", ("let &runtimepath = %q | let mcp_watch_config = %q"):format(vim.o.runtimepath, vim.g.mcp_watch_config),
    "-c", "McpWatch board " .. BOARD,
    "-c", "lua assert(vim.wait(60000, function() return vim.b.mcp_status == 'live' end))",
    "-c", "quit",
  }):wait(120000)
  equal({ quit.code, quit.signal, quit.stderr }, { 0, 0, "" })
end

support.run(tests)
