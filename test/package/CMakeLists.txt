# A project that uses moonstate: fetched if MOONSTATE_URL is set, and else installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(MOONSTATE_URL)
  add_library(engine_lua INTERFACE IMPORTED GLOBAL)
  target_include_directories(engine_lua INTERFACE /usr/include/lua5.4)
  target_link_libraries(engine_lua INTERFACE lua5.4-c++)
  add_library(engine_fmt INTERFACE)
  target_link_libraries(engine_fmt INTERFACE -lfmt)
  add_library(fmt::fmt ALIAS engine_fmt)

  set(MOONSTATE_LUA_TARGET engine_lua)

  include(FetchContent)
  FetchContent_Declare(moonstate GIT_REPOSITORY ${MOONSTATE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(moonstate)
else()
  find_package(moonstate 2 REQUIRED)
endif()

add_executable(my_game ../../examples/minimal/main.cpp)
target_link_libraries(my_game PRIVATE moonstate::moonstate)

enable_testing()
add_test(NAME plays COMMAND my_game ${CMAKE_CURRENT_SOURCE_DIR}/../../examples/demo)
set_tests_properties(plays PROPERTIES PASS_REGULAR_EXPRESSION "The end")
if(TARGET moonstate::command)
  moonstate_add_golden_test(opening GAME ../../examples/demo TICKS 9
                            INPUT ../../examples/demo/input.jsonl EXPECT ../../fixtures/demo-tick-9.json)
  moonstate_add_patch_test(patch GAME ../../fixtures/patched/before PATCHED ../../fixtures/patched/after TICKS 5)
endif()
