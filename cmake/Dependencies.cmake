# Each dependency is the engine's own target if it has one, else what is installed, else a pinned release.
include(${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake)

# Sets MOONSTATE_<name>_TARGET, which may already name an engine's own, to the first of TARGETS that exists.
function(moonstate_choose_target name)
  foreach(target IN LISTS ARGN)
    if(NOT MOONSTATE_${name}_TARGET AND TARGET ${target})
      set(MOONSTATE_${name}_TARGET ${target})
      set(MOONSTATE_${name}_TARGET ${target} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A macro, since find_package sets variables.
macro(moonstate_depend name)
  cmake_parse_arguments(wanted "" "" "PACKAGE;TARGETS" ${ARGN})
  moonstate_choose_target(${name} ${wanted_TARGETS})
  if(NOT MOONSTATE_${name}_TARGET)
    find_package(${wanted_PACKAGE} QUIET)
    moonstate_choose_target(${name} ${wanted_TARGETS})
  endif()
  if(NOT MOONSTATE_${name}_TARGET)
    cmake_language(CALL moonstate_fetch_${name})
  endif()
endmacro()

find_package(Threads REQUIRED)
moonstate_depend(FMT PACKAGE fmt 9 TARGETS fmt::fmt fmt::fmt-header-only)
moonstate_depend(JSON PACKAGE nlohmann_json 3.11 TARGETS nlohmann_json::nlohmann_json)
moonstate_depend(SIMDJSON PACKAGE simdjson TARGETS simdjson::simdjson)
moonstate_depend(ZSTD PACKAGE zstd TARGETS zstd::libzstd_shared zstd::libzstd_static zstd::libzstd libzstd_static
                                           libzstd_shared)
if(MOONSTATE_ROCK_FOLDER AND NOT WIN32)
  # A rock is only the module, which uses the Lua of the program that loads it. Many have no library at all.
  set(LUA_LIBRARIES "")
elseif(NOT MOONSTATE_LUA_TARGET)
  find_package(Lua 5.4 EXACT QUIET)
  if(NOT LUA_FOUND)
    moonstate_fetch_lua()
  endif()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/MoonstateLua.cmake)

# An engine that may not want the command gets `moonstate::cli` only where that needs no download.
find_package(CLI11 QUIET)
if(MOONSTATE_COMMAND OR TARGET CLI11::CLI11)
  moonstate_depend(CLI11 PACKAGE CLI11 TARGETS CLI11::CLI11)
  set(MOONSTATE_CLI ON)
  # Without it, the debugger has no line editing.
  find_path(LIBEDIT_INCLUDE_DIR editline/readline.h)
  find_library(LIBEDIT_LIBRARY edit)
endif()

if(WIN32 AND MOONSTATE_LUA_MODULE AND TARGET moonstate_fetched_lua)
  message(STATUS "The Lua module is left out: on Windows it must link to the DLL of the Lua that loads it")
  set(MOONSTATE_LUA_MODULE OFF)
endif()
