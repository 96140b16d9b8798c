-- Edits policy.yaml as an author would, and prints what Neovim's own client sees.

---@type integer
local row = 13

---@param ... string|integer
local function say(...) io.stdout:write(table.concat({ ... }), '\n') end

---@param count fun(n: integer): boolean
---@return vim.Diagnostic[]
local function await(count)
  assert(vim.wait(60000, function() return count(#vim.diagnostic.get(0)) end), 'the diagnostics did not change')
  return vim.diagnostic.get(0)
end

---@param method string
---@param column integer
---@return table
local function ask(method, column)
  vim.api.nvim_win_set_cursor(0, { row, column })
  local _, reply = next(assert(vim.lsp.buf_request_sync(0, method, vim.lsp.util.make_position_params(0, 'utf-16'), 60000)))
  return reply.result
end

vim.o.virtualedit = 'onemore'
vim.cmd.edit('policy.yaml')
local found = await(function(n) return n == 1 end)[1]
local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
say(vim.diagnostic.severity[found.severity] == 'WARN' and 'warning' or 'other', ' at ', text, ': ', found.code)

vim.api.nvim_win_set_cursor(0, { row, found.col })
vim.lsp.buf.code_action({ apply = true })
say('after the fix: ', #await(function(n) return n == 0 end), ' diagnostics, and ', vim.trim(vim.fn.getline(row)))

say('hover: ', ask('textDocument/hover', found.col + 1).contents.value)
say('definition: line ', ask('textDocument/definition', found.col - 3)[1].range.start.line + 1)

vim.fn.setline(row, '      !has(variables.spec.')
local broken = await(function(n) return n > 0 end)[1]
for _, item in ipairs(ask('textDocument/completion', #vim.fn.getline(row)).items) do
  if item.label == 'hostNetwork' and broken.severity == vim.diagnostic.severity.ERROR then
    say('while typing: an error, and hostNetwork is offered')
  end
end

---@type vim.lsp.Client
local client = vim.lsp.get_clients()[1]
---@type integer?
local code
table.insert(client._on_exit_cbs, function(status) code = status end)
client:stop()
vim.wait(60000, function() return code ~= nil end)
say('exit code ', tostring(code))
