#pragma once

#include <string_view>

// The words of the format that other rooms need. docs/format.md defines each.
namespace moonstate::detail {

namespace key {
using Key = const std::string_view;
// Of the document and its states.
inline Key states = "states", name = "name", globals = "globals", shared = "shared", kept = "kept",
           value = "value";
// Of a task, and of a coroutine's frame.
inline Key thread = "thread", start = "start", ticks = "ticks", event = "event";
inline Key function = "function", registers = "registers", varargs = "varargs", at = "at", code = "code",
           close = "close", tail = "tail", negated = "negated", results = "results", unwinds = "unwinds",
           continuation = "continuation", context = "context", handler = "handler";
// Of the outline of a function in which a frame waits.
inline Key waits = "waits", steps = "steps", step = "step", locals = "locals", vararg = "vararg",
           distant = "far";
// Of a module's record, and of a dormant value.
inline Key file = "file", first = "first", last = "last", script = "script", source = "source",
           origin = "origin", holder = "holder", place = "key", missed = "missed";
// Of an origin.
inline Key copies = "copies", outside = "outside", direct = "direct", metatables = "metatables";
// Of what a Saver knows of its engine.
inline Key host_after_boot = "host";
// Of a stand-in.
inline Key home = "home", nth = "nth", comeback = "comeback", cells = "cells";
}  // namespace key

/// The labels of a state's roots. A script's own functions have its path, and a file-level local has
/// `file:name`.
namespace root {
inline key::Key globals = "(globals)", shared = "(shared)", kept = "(kept)", modules = "(modules)",
                module_globals = "(module globals)", transient = "(transient)", walks = "(walks)",
                lent = "(lent)", borrowed = "(borrowed)", hidden = "(hidden)", held = "(held)",
                dormant = "(dormant)", stand_ins = "(stand-ins)", engine = "(engine)";
/// Before the name of a table that the host made, as `package.loaded` is.
inline key::Key host_prefix = "(host) ", loaded = "(host) (loaded)";

inline bool is_local(std::string_view label) {
  return !label.starts_with('(') && label.find(':') != std::string_view::npos;
}
/// Whether it is moonstate's own record, so that what only it leads to is out of the game's reach.
inline bool is_out_of_sight(std::string_view label) {
  return label == dormant || label == stand_ins || label == modules || label == lent || label == borrowed;
}
/// Empty for any other root.
inline std::string_view name_of_local(std::string_view label) {
  return is_local(label) ? label.substr(label.rfind(':') + 1) : "";
}
inline std::string_view file_of_local(std::string_view label) { return label.substr(0, label.rfind(':')); }
/// Whether it is a table of globals that scripts have as `_ENV`.
inline bool is_environment(std::string_view label) {
  return label == module_globals || (!label.starts_with('(') && !is_local(label));
}
}  // namespace root

/// The permanent that stands, in a host's table, for an entry of the host's that scripts have removed.
inline key::Key removed_entry = "(nil)";

}  // namespace moonstate::detail
