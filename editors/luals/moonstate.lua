---@meta moonstate

---@class moonstate.Limits
---@field save_bytes? integer The most JSON in a save; 1 GiB by default.
---@field nesting? integer The deepest JSON in a save, from 32 to 1000; 100 by default.

---@class moonstate.Options: moonstate.Limits
---@field permanents? table<string, any> Values that are saved by these names, such as functions and classes.

---@class moonstate.Source
---@field read fun(path: string): string? A file's bytes, or nil if there is none.
---@field list fun(folder: string): string[] The names in a folder, with a slash after that of a folder.

---@class moonstate.UserdataHooks
---@field save fun(object: any): any Gives plain data.
---@field load fun(data: any): any Makes a new object from that data, which is untrusted.
---@field metatable? table For a type that `luaL_newmetatable` did not make.

---@class moonstate.SaverOptions: moonstate.Limits
---@field root? string The folder of the scripts; the current one by default.
---@field source? moonstate.Source In place of `root`, for an archive.
---@field saves? string The folder of the slots; "saves" by default.
---@field ordered_pairs? boolean Replaces `pairs` and `next` by ones whose order a load repeats.
---@field stale_tasks? "fail"|"drop"|"restart" For a coroutine that cannot carry on after a patch.
---@field missing? "fail"|"keep" For a function or a record that a patch has removed.
---@field references? "refuse"|"saved"|"external" For a `luaL_ref` that play has taken.
---@field userdata? table<string, "asset"|moonstate.UserdataHooks> By the name of a metatable, or "light".
---@field save_host? fun(): table Gives the program's own section of a save.
---@field load_host? fun(data: table?)

---@class moonstate.Patch
---@field version integer The version of the game that saved.
---@field added table<string, true> Each of these four is a set of files.
---@field removed table<string, true>
---@field changed table<string, true>
---@field returned table<string, true>

---@class moonstate.Report
---@field lines string[] What the load did, and what did not arrive.
---@field patch? moonstate.Patch Nil in the program that saved.

---@class moonstate.Served: moonstate.Report
---@field is_save boolean
---@field slot string
---@field error? string

---Saves and loads the state that made it. A call that fails raises an error and changes nothing.
---@class moonstate.Saver
local Saver = {}

---Optional, before the scripts load: has `math.random` give them what it gave in the boot of that save.
---@param bytes string
function Saver:begin_load(bytes) end

---Call it once the scripts have loaded.
function Saver:end_boot() end

---A table that is saved too. It is always the same one.
---@return table
function Saver:kept() end

---Before `end_boot`: these globals, dotted paths or tables belong to the process. No save holds them.
---@param ... string|table
function Saver:external(...) end

---Compiles a script that the source lacks, or has in another form.
---@param bytes string
---@param name string Such as "@main.lua".
---@return function
function Saver:load_chunk(bytes, name) end

---Equal for equal states, on any machine.
---@return integer
function Saver:checksum() end

---@param info? table Plain data for a save menu.
---@return string bytes
function Saver:save(info) end

---@param bytes string
---@param strict? boolean Refuse a load that would drop or restart anything, or keep a stand-in.
---@return moonstate.Report
function Saver:load(bytes, strict) end

---@param slot string
---@param info? table Plain data for a save menu.
function Saver:save_slot(slot, info) end

---@param slot string
---@param strict? boolean
---@return moonstate.Report
function Saver:load_slot(slot, strict) end

---Makes the saves and loads that scripts have asked for with `game.save` and `game.load`.
---@param waits? boolean Also waits for those in the background.
---@return moonstate.Served[]
function Saver:serve(waits) end

---Saves one value, with its closures and coroutines.
---@param value any
---@return string bytes
function Saver:dump(value) end

---@param bytes string
---@return any
function Saver:undump(bytes) end

local moonstate = {}

---Saves data, with its sharing, cycles and metatables.
---@param value any
---@param options? moonstate.Options
---@return string bytes
function moonstate.dump(value, options) end

---@param bytes string
---@param options? moonstate.Options
---@return any
function moonstate.load(bytes, options) end

---Make it after the libraries and C modules that are there from the start, and before the scripts load.
---@param options? moonstate.SaverOptions
---@return moonstate.Saver
function moonstate.saver(options) end

return moonstate
