local dap = require "dap"
dap.adapters.moonstate = { type = "executable", command = "moonstate", args = { "dap" } }
dap.configurations.lua = { { type = "moonstate", request = "launch", name = "Play", game = "${workspaceFolder}" } }
