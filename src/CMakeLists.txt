# An engine may have turned these off for its whole build.
add_compile_definitions($<$<BOOL:${MOONSTATE_WERROR}>:JSON_USE_IMPLICIT_CONVERSIONS=0>)

add_library(moonstate STATIC)
add_library(moonstate::moonstate ALIAS moonstate)
moonstate_own_target(moonstate)
moonstate_add_folders(moonstate base syntax graph json document store diff vm capture plan upgrade apply script realm game
                      saver tools c_api)
moonstate_embed(moonstate tools/game_meta.lua)
target_include_directories(moonstate PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
set(libraries ${MOONSTATE_FMT_TARGET} ${MOONSTATE_SIMDJSON_TARGET} ${MOONSTATE_ZSTD_TARGET} Threads::Threads)
target_link_libraries(moonstate PUBLIC ${MOONSTATE_JSON_TARGET} moonstate::lua PRIVATE ${libraries})
# A fused multiply-add would make FastList's results, and so saves, differ between processors.
target_compile_options(moonstate PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-ffp-contract=off>)

if(MOONSTATE_C_SHARED)
  add_library(moonstate_c SHARED)
  moonstate_own_target(moonstate_c)
  moonstate_add_folders(moonstate_c c_api)
  set_target_properties(moonstate_c PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(moonstate_c PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
  target_compile_definitions(moonstate_c PRIVATE MOONSTATE_C_EXPORTS)
  target_link_libraries(moonstate_c PUBLIC moonstate::lua PRIVATE moonstate ${MOONSTATE_FMT_TARGET})
endif()

if(MOONSTATE_CLI)
  add_library(moonstate_cli STATIC)
  add_library(moonstate::cli ALIAS moonstate_cli)
  moonstate_own_target(moonstate_cli)
  moonstate_add_folders(moonstate_cli cli)
  foreach(file IN ITEMS timeline.html starter/main.lua starter/input.jsonl)
    moonstate_embed(moonstate_cli cli/${file})
  endforeach()
  set_target_properties(moonstate_cli PROPERTIES EXPORT_NAME cli)
  target_include_directories(moonstate_cli PRIVATE .)
  target_compile_definitions(moonstate_cli PRIVATE MOONSTATE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(moonstate_cli PUBLIC moonstate
                        PRIVATE ${MOONSTATE_FMT_TARGET} $<BUILD_INTERFACE:${MOONSTATE_CLI11_TARGET}> Threads::Threads)
  if(LIBEDIT_INCLUDE_DIR AND LIBEDIT_LIBRARY)
    target_compile_definitions(moonstate_cli PRIVATE MOONSTATE_HAS_LIBEDIT)
    target_include_directories(moonstate_cli SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
    target_link_libraries(moonstate_cli PRIVATE ${LIBEDIT_LIBRARY})
  endif()
  if(NOT MOONSTATE_COMMAND AND NOT MOONSTATE_INSTALL)
    set_target_properties(moonstate_cli PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endif()

if(MOONSTATE_COMMAND)
  add_executable(moonstate_command command/main.cpp)
  add_executable(moonstate::command ALIAS moonstate_command)
  moonstate_own_target(moonstate_command)
  set_target_properties(moonstate_command PROPERTIES OUTPUT_NAME moonstate EXPORT_NAME command
                                                     RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(moonstate_command PRIVATE moonstate_cli)
  target_link_options(moonstate_command PRIVATE $<$<BOOL:${MINGW}>:-municode>)
endif()

if(MOONSTATE_LUA_MODULE)
  add_library(moonstate_lua_module MODULE)
  moonstate_add_folders(moonstate_lua_module lua_module)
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
  target_link_libraries(moonstate_lua_module PRIVATE $<TARGET_FILE:moonstate> ${MOONSTATE_JSON_TARGET} ${libraries}
                                                     $<$<BOOL:${WIN32}>:moonstate::lua>)
  target_link_options(moonstate_lua_module PRIVATE "$<$<BOOL:${APPLE}>:LINKER:-undefined,dynamic_lookup>")
  if(MOONSTATE_ROCK_FOLDER)
    install(TARGETS moonstate_lua_module DESTINATION ${MOONSTATE_ROCK_FOLDER})
  endif()
endif()
