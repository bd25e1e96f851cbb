# CTest tests of a game. Paths are relative to the current source folder. Each takes INPUT <file>, ARGS <flag>..., and
# COMMAND <target> for an engine's own command.

# Sets `arg_*` to the arguments of the function that calls it, and `flags` to what all the tests pass.
macro(moonstate_read_test_arguments function required)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "${required};INPUT;COMMAND" "ARGS")
  foreach(key IN ITEMS ${required})
    if(NOT DEFINED arg_${key} OR arg_UNPARSED_ARGUMENTS)
      message(FATAL_ERROR "${function}(${name}) takes ${required}, and may take INPUT, COMMAND and ARGS")
    endif()
  endforeach()
  if(NOT arg_COMMAND)
    set(arg_COMMAND moonstate::command)
    if(NOT TARGET moonstate::command)
      message(FATAL_ERROR "${function} needs the command: set MOONSTATE_COMMAND to ON")
    endif()
  endif()
  set(flags --ticks ${arg_TICKS} ${arg_ARGS})
  if(arg_INPUT)
    list(APPEND flags --input ${arg_INPUT})
  endif()
endmacro()

# moonstate_add_golden_test(<name> GAME <folder> TICKS <n> EXPECT <file>)
#
# Compares a run with the golden file. The target update-<name> rewrites that.
function(moonstate_add_golden_test name)
  moonstate_read_test_arguments(moonstate_add_golden_test "GAME;TICKS;EXPECT")
  set(command ${arg_COMMAND} run ${arg_GAME} --expect ${arg_EXPECT} ${flags})
  add_test(NAME ${name} COMMAND ${command} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_target(update-${name} COMMAND ${command} --update WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
endfunction()

# moonstate_add_patch_test(<name> GAME <folder> PATCHED <folder> TICKS <n>)
#
# Plays the released GAME's save of every tick on in the PATCHED game.
function(moonstate_add_patch_test name)
  moonstate_read_test_arguments(moonstate_add_patch_test "GAME;PATCHED;TICKS")
  add_test(NAME ${name} COMMAND ${arg_COMMAND} verify ${arg_GAME} --patched ${arg_PATCHED} ${flags}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

# moonstate_add_verify_test(<name> GAME <folder> TICKS <n>)
#
# Saves and loads the game at every tick; or with ARGS --rollback <n>, tries it for netcode.
function(moonstate_add_verify_test name)
  moonstate_read_test_arguments(moonstate_add_verify_test "GAME;TICKS")
  add_test(NAME ${name} COMMAND ${arg_COMMAND} verify ${arg_GAME} ${flags} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
