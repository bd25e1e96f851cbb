std = "lua54"
-- A game's handlers and saved data are globals, which the engine reads.
local game = { allow_defined = true, ignore = { "131" } }
files["examples"] = game
files["fixtures"] = game
files["src/cli/starter"] = game
-- These games set globals for other scripts, read unset ones, and hold unused values, all on purpose.
files["fixtures/acceptance"] = { allow_defined = true, max_line_length = false, ignore = { "1", "2", "3", "4", "5" } }
files["fixtures/patched"] = files["fixtures/acceptance"]
-- Definitions for editors have no bodies.
files["src/tools/game_meta.lua"] = { unused_args = false }
files["editors/luals"] = { unused_args = false, ignore = { "241" } }
-- That engine binds these.
files["examples/own_state"] = { read_globals = { "say", "start", "wait" } }
files["fixtures/format-2/saver"] = files["examples/own_state"]
files["examples/c_saver"] = { read_globals = { "set_alarm", "volume" } }
files["fixtures/format-3/c-saver"] = files["examples/c_saver"]
files["fixtures/format-3/modded"] = files["fixtures/acceptance"]
