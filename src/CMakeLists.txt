add_library(moonstate STATIC)
add_library(moonstate::moonstate ALIAS moonstate)
moonstate_own_target(moonstate)
moonstate_add_folders(moonstate snapshot format store diff vm vm/layout persist script game rollback)
target_include_directories(moonstate PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                     PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(moonstate SYSTEM PUBLIC ${LUA_INCLUDE_DIR})
target_link_libraries(moonstate PUBLIC nlohmann_json::nlohmann_json ${LUA_LIBRARIES}
                                PRIVATE fmt::fmt simdjson::simdjson zstd::libzstd_shared Threads::Threads)
