---@meta @moonstate/game

---@class moonstate.Slot
---@field name string
---@field tick integer
---@field info any What was given to `game.save`.
---@field error? string Why the slot cannot be read.
---@field game string The name of the game that saved it.
---@field version integer
---@field too_new boolean This build is too old to load it.
---@field has_backup boolean Its previous save can be loaded.
---@field time integer When it was saved, as `os.time` counts.
---@field rank integer 1 for the slot that was saved last, 2 for the one before, and so on.

---@class moonstate.SaveOptions
---@field background? boolean Write on another thread; `saved` or `save_failed` comes on a later tick.
---@field keep? integer Keep this many, as `slot`, `slot.2` and so on.

---@class moonstate.Game
---@field shared table Moves with the top of the stack: the party, the settings.
local game = {}

---@return integer
function game.tick() end

---Suspends this task, for one tick at least.
---@param ticks? number
function game.wait(ticks) end

---Suspends this task until that event; or until `ticks` have passed, and then returns nothing.
---@param event string
---@param ticks? number
---@return any ... The event's arguments.
function game.wait_for(event, ticks) end

---Dispatches the event at once, then resumes the tasks that were already waiting for it.
---@param event string
---@param ... any
function game.emit(event, ...) end

---Starts a task now.
---@param fn function
---@param ... any
---@return thread task
function game.spawn(fn, ...) end

---Ends a task, and runs its `<close>` handlers.
---@param task thread
function game.cancel(task) end

---Whether that script itself defines that function.
---@param script string
---@param name string
---@return boolean
function game.has(script, name) end

---Calls another script's function in this task.
---@param script string
---@param name string
---@param ... any
---@return boolean defined
---@return any ...
function game.call(script, name, ...) end

---When the tick ends: `pause()` here, then a fresh state's `enter(data)`.
---@param state string
---@param data? any
function game.push(state, data) end

---When the tick ends: `leave()` here, then `resume(result)` below; with none below, the game ends.
---@param result? any
function game.pop(result) end

---When the tick ends: `leave()` here, then a fresh state's `enter(data)`.
---@param state string
---@param data? any
function game.switch(state, data) end

---Saves when the tick ends; then `saved(slot)` or `save_failed(slot, message)` is dispatched.
---@param slot string
---@param info? any Plain data for a save menu.
---@param options? moonstate.SaveOptions
function game.save(slot, info, options) end

---Gives, or with a table stores at once, plain data that outlives every slot.
---@param data? table
---@return table
function game.profile(data) end

---Loads when the tick ends; then `loaded()` or `load_failed(slot, message)` is dispatched.
---@param slot string
---@param options? { backup: boolean } With `backup`, the slot's previous save.
function game.load(slot, options) end

---@return moonstate.Slot[]
function game.slots() end

---@param slot string
---@return boolean existed
function game.delete(slot) end

---These globals of this state are caches: never saved, and rebuilt in `loaded()`.
---@param ... string
function game.transient(...) end

---What boot put in these globals and tables stays as it was saved, at any depth, whatever a patch tunes.
---@param ... string|table
function game.pin(...) end

---These belong to the process: no save holds them, and no load changes them. A name may have dots.
---@param ... string|table
function game.external(...) end

---The old name of a stand-in for something that a patch has removed; nil for any other value.
---@param value any
---@return string? name
function game.missing(value) end

---The tables in the game's reach that have this class as their metatable, or inherit from it; oldest first.
---@param class table
---@return table[]
function game.instances(class) end

---What `loaded` gets, unless the program is the one that saved.
---@class moonstate.Patch
---@field version integer That of the save.
---@field added table<string, true> Scripts and modules, by their paths.
---@field removed table<string, true>
---@field changed table<string, true>
---@field returned table<string, true> Scripts that were off, and are back with their data. They are not in `added`.
---@field problems {code: string, path: string, message: string}[] What was dropped, restarted or kept as a stand-in.

return game
