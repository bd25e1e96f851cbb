# moonstate_add_golden_test(<name> GAME <folder> TICKS <n> EXPECT <file> [INPUT <file>] [ARGS <flag>...])
#
# Adds a CTest test that plays the game and compares its final state with the golden file, and a target
# update-<name> that rewrites the file. Paths are relative to the current source folder.
function(moonstate_add_golden_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "GAME;TICKS;EXPECT;INPUT" "ARGS")
  if(NOT DEFINED arg_GAME OR NOT DEFINED arg_TICKS OR NOT DEFINED arg_EXPECT OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "moonstate_add_golden_test(${name}) takes GAME, TICKS and EXPECT, and may take INPUT and ARGS")
  endif()
  if(NOT TARGET moonstate::command)
    message(FATAL_ERROR "moonstate_add_golden_test needs the command: set MOONSTATE_COMMAND to ON")
  endif()
  set(command moonstate::command run ${arg_GAME} --ticks ${arg_TICKS} --expect ${arg_EXPECT}
              --saves ${CMAKE_CURRENT_BINARY_DIR}/${name}-saves ${arg_ARGS})
  if(arg_INPUT)
    list(APPEND command --input ${arg_INPUT})
  endif()
  add_test(NAME ${name} COMMAND ${command} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_target(update-${name} COMMAND ${command} --update WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
endfunction()

# moonstate_add_patch_test(<name> GAME <folder> PATCHED <folder> TICKS <n> [INPUT <file>] [ARGS <flag>...])
#
# Adds a CTest test that loads the released GAME's save of every tick in the PATCHED game.
function(moonstate_add_patch_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "GAME;PATCHED;TICKS;INPUT" "ARGS")
  if(NOT DEFINED arg_GAME OR NOT DEFINED arg_PATCHED OR NOT DEFINED arg_TICKS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "moonstate_add_patch_test(${name}) takes GAME, PATCHED and TICKS, and may take INPUT and ARGS")
  endif()
  if(NOT TARGET moonstate::command)
    message(FATAL_ERROR "moonstate_add_patch_test needs the command: set MOONSTATE_COMMAND to ON")
  endif()
  set(command moonstate::command verify ${arg_GAME} --patched ${arg_PATCHED} --ticks ${arg_TICKS} ${arg_ARGS})
  if(arg_INPUT)
    list(APPEND command --input ${arg_INPUT})
  endif()
  add_test(NAME ${name} COMMAND ${command} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
