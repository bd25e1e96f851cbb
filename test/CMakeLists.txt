function(moonstate_test_program target)
  moonstate_own_target(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE MOONSTATE_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE ${MOONSTATE_FMT_TARGET})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

if(MOONSTATE_BENCH)
  add_executable(moonstate_bench)
  moonstate_test_program(moonstate_bench)
  moonstate_add_folders(moonstate_bench bench)
  target_link_libraries(moonstate_bench PRIVATE moonstate)
endif()

if(MOONSTATE_FUZZ)
  foreach(part IN ITEMS reader restore source)
    add_executable(fuzz_${part} fuzz/${part}.cpp)
    moonstate_test_program(fuzz_${part})
    target_link_libraries(fuzz_${part} PRIVATE moonstate)
    target_link_options(fuzz_${part} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()

if(NOT MOONSTATE_TESTS)
  return()
endif()

set(MOONSTATE_BOOST_HEADERS "" CACHE PATH "A folder that holds boost/, for a target that has no built Boost.Test")
if(MOONSTATE_BOOST_HEADERS)
  add_library(Boost::unit_test_framework INTERFACE IMPORTED)
  target_include_directories(Boost::unit_test_framework INTERFACE ${MOONSTATE_BOOST_HEADERS})
  target_compile_definitions(Boost::unit_test_framework INTERFACE MOONSTATE_BOOST_AS_HEADERS)
else()
  find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)
endif()
set(MOONSTATE_OTHER_LUAS "" CACHE STRING "Other builds of Lua 5.4 to run the same tests on, as library files")

# One suite a folder, named as the folder of src/ that it tests; `acceptance` plays fixtures/acceptance.
set(MOONSTATE_SUITES syntax graph json store diff vm capture plan merge upgrade script realm game saver tools debug cli acceptance
    CACHE STRING "The suites to build; cli needs the command, the Lua module and the examples")
set(suites ${MOONSTATE_SUITES})

function(moonstate_test_objects folder)
  add_library(moonstate_tests_of_${folder} OBJECT)
  moonstate_test_program(moonstate_tests_of_${folder})
  moonstate_add_folders(moonstate_tests_of_${folder} ${folder})
  target_compile_definitions(moonstate_tests_of_${folder} PRIVATE MOONSTATE_BUILD="${PROJECT_BINARY_DIR}")
  target_link_libraries(moonstate_tests_of_${folder} PUBLIC moonstate Boost::unit_test_framework)
  # Newer GCCs warn of a conversion inside BOOST_TEST_REQUIRE.
  target_compile_options(moonstate_tests_of_${folder} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-conversion>)
  # Tests are long to compile and quick to run.
  target_compile_options(moonstate_tests_of_${folder} PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-O0>)
endfunction()

moonstate_test_objects(support)
target_precompile_headers(moonstate_tests_of_support PRIVATE support/precompiled.hpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
set(test_objects moonstate_tests_of_support)
foreach(suite IN LISTS suites)
  moonstate_test_objects(${suite})
  target_precompile_headers(moonstate_tests_of_${suite} REUSE_FROM moonstate_tests_of_support)
  list(APPEND test_objects moonstate_tests_of_${suite})
  # For work on one room.
  add_executable(moonstate_tests_${suite} EXCLUDE_FROM_ALL)
  target_link_libraries(moonstate_tests_${suite} PRIVATE moonstate_tests_of_support moonstate_tests_of_${suite})
endforeach()

if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # It takes the place of Linux's system calls.
  set_source_files_properties(store/faults.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

add_executable(moonstate_tests)
target_link_libraries(moonstate_tests PRIVATE ${test_objects})
foreach(suite IN LISTS suites)
  add_test(NAME ${suite} COMMAND moonstate_tests --run_test=${suite}_tests)
endforeach()

add_library(moonstate_engine_macros OBJECT package/engine_macros.cpp)
moonstate_own_target(moonstate_engine_macros)
target_link_libraries(moonstate_engine_macros PRIVATE moonstate)
target_compile_definitions(moonstate_engine_macros PRIVATE JSON_USE_IMPLICIT_CONVERSIONS=0)

add_executable(moonstate_c_program c_api/program.c)
moonstate_own_target(moonstate_c_program)
set_target_properties(moonstate_c_program PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(moonstate_c_program PRIVATE $<IF:$<TARGET_EXISTS:moonstate_c>,moonstate_c,moonstate>)
add_test(NAME c_api COMMAND moonstate_c_program ${CMAKE_CURRENT_BINARY_DIR}/c_api-saves)

# The longest start first.
if(TEST realm)
  set_tests_properties(realm PROPERTIES COST 2)
endif()

# All builds of Lua 5.4 have one interface, so the one that is linked first serves the same objects.
foreach(library IN LISTS MOONSTATE_OTHER_LUAS)
  cmake_path(GET library FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  add_executable(moonstate_tests_${name})
  target_link_libraries(moonstate_tests_${name} PRIVATE ${library} ${test_objects})
  add_test(NAME on_${name} COMMAND moonstate_tests_${name} --run_test=!cli_tests)
  set_tests_properties(on_${name} PROPERTIES ENVIRONMENT MOONSTATE_OTHER_LUA=1 LABELS other_luas)
endforeach()

if(MOONSTATE_LUA_MODULE)
  find_program(LUA_PROGRAM NAMES lua5.4 lua54 lua REQUIRED)
  # Under this name the tests find a Lua that can load the module, also when that needs a sanitizer's runtime.
  if(CMAKE_CXX_FLAGS MATCHES "sanitize=address")
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE runtime
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(preload "LD_PRELOAD='${runtime} libstdc++.so.6' ASAN_OPTIONS=detect_leaks=0")
  endif()
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/lua5.4 CONTENT "#!/bin/sh\n${preload} exec '${LUA_PROGRAM}' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  add_test(NAME lua_module COMMAND ${PROJECT_BINARY_DIR}/lua5.4 ${CMAKE_CURRENT_SOURCE_DIR}/lua_module/module.lua
                                   ${PROJECT_BINARY_DIR})
  foreach(mode IN ITEMS plain hooks)
    add_test(NAME lua_saver_${mode} COMMAND ${PROJECT_BINARY_DIR}/lua5.4 ${CMAKE_CURRENT_SOURCE_DIR}/lua_module/saver.lua
                                            ${PROJECT_BINARY_DIR} ${mode})
  endforeach()
endif()

if(MOONSTATE_COMMAND)
  moonstate_add_golden_test(golden GAME ../examples/demo TICKS 9 INPUT ../examples/demo/input.jsonl
                            EXPECT ../fixtures/demo-tick-9.json)
  moonstate_add_verify_test(netcode GAME ../examples/demo TICKS 30 INPUT ../examples/demo/input.jsonl ARGS --rollback 4)
endif()
