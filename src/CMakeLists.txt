add_library(moonstate STATIC)
add_library(moonstate::moonstate ALIAS moonstate)
moonstate_own_target(moonstate)
moonstate_add_folders(moonstate common source snapshot format store diff vm persist script game rollback tools)
moonstate_embed(moonstate tools/game_meta.lua)
target_include_directories(moonstate PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
set(libraries fmt::fmt simdjson::simdjson Threads::Threads
              $<IF:$<TARGET_EXISTS:zstd::libzstd_shared>,zstd::libzstd_shared,zstd::libzstd_static>)
target_link_libraries(moonstate PUBLIC nlohmann_json::nlohmann_json moonstate::lua PRIVATE ${libraries})
# A fused multiply-add would make FastList's results, and so saves, differ between processors.
target_compile_options(moonstate PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-ffp-contract=off>)

if(MOONSTATE_COMMAND)
  add_executable(moonstate_command)
  add_executable(moonstate::command ALIAS moonstate_command)
  moonstate_own_target(moonstate_command)
  moonstate_add_folders(moonstate_command cli)
  moonstate_embed(moonstate_command cli/timeline.html)
  set_target_properties(moonstate_command PROPERTIES OUTPUT_NAME moonstate EXPORT_NAME command
                                                     RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(moonstate_command PRIVATE .)
  target_compile_definitions(moonstate_command PRIVATE MOONSTATE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(moonstate_command PRIVATE moonstate fmt::fmt CLI11::CLI11 Threads::Threads)
  if(NOT WIN32)
    target_compile_definitions(moonstate_command PRIVATE MOONSTATE_HAS_LIBEDIT)
    target_include_directories(moonstate_command SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
    target_link_libraries(moonstate_command PRIVATE ${LIBEDIT_LIBRARY})
  endif()
endif()

if(MOONSTATE_LUA_MODULE)
  add_library(moonstate_lua_module MODULE lua_module/module.cpp)
  moonstate_own_target(moonstate_lua_module)
  set_target_properties(moonstate_lua_module PROPERTIES OUTPUT_NAME moonstate PREFIX ""
                                                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  # It takes the archive without the target's own Lua: the program that loads it has one. Only Windows must link.
  add_dependencies(moonstate_lua_module moonstate)
  target_include_directories(moonstate_lua_module PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(moonstate_lua_module SYSTEM
                             PRIVATE $<TARGET_PROPERTY:moonstate::lua,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(moonstate_lua_module
                             PRIVATE $<TARGET_PROPERTY:moonstate::lua,INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(moonstate_lua_module PRIVATE $<TARGET_FILE:moonstate> nlohmann_json::nlohmann_json ${libraries}
                                                     $<$<BOOL:${WIN32}>:moonstate::lua>)
  target_link_options(moonstate_lua_module PRIVATE "$<$<BOOL:${APPLE}>:LINKER:-undefined,dynamic_lookup>")
  if(MOONSTATE_ROCK_FOLDER)
    install(TARGETS moonstate_lua_module DESTINATION ${MOONSTATE_ROCK_FOLDER})
  endif()
endif()
