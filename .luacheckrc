std = "lua54"
exclude_files = { "build*" }
-- A game's handlers and saved data are globals, which the engine reads.
local game = { allow_defined = true, ignore = { "131" } }
files["examples"] = game
files["fixtures"] = game
-- Definitions for editors have no bodies.
files["src/tools/game_meta.lua"] = { unused_args = false }
