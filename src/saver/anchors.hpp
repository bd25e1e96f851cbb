#pragma once

#include <lua.hpp>
#include <moonstate/saver.hpp>

// An *anchor* is an entry of the registry that has no name: a `luaL_ref`, or one under a light userdata. The
// engine holds its key, so no other process can know it but by its place among boot's. Everything here may
// raise.
namespace moonstate::detail {

/// Before the Saver has put anything there: pushes a table whose keys are the objects of the engine's
/// anchors.
void push_anchored_objects(lua_State* L);
/// Lists those that have come since the end of the base.
void note_boots_anchors(lua_State* L);
/// To and from the table at `engine`.
void copy_out_anchors(lua_State* L, int engine);
/// The numbers that the engine saves. Those of boot's are play's too, so that no patch changes them.
void copy_out_references(lua_State* L, int engine, bool has_booted);
void copy_in_anchors(lua_State* L, int engine, References references);
/// Throws for one that play has made, and that would lead to an object from before a load.
void refuse_plays_anchors(lua_State* L, References references);

}  // namespace moonstate::detail
