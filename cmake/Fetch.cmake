# The pinned releases of the dependencies. Each becomes a small target of our own, so that none of their options,
# tests or install rules reach an engine's build.
include(FetchContent)

# Sets `folder`, and MOONSTATE_<name>_TARGET to a new library of that kind, which is also `target`.
macro(moonstate_fetch name repository tag kind)
  if(NOT MOONSTATE_FETCH)
    message(FATAL_ERROR "moonstate needs ${repository}: install it, name its target in MOONSTATE_${name}_TARGET, "
                        "or set MOONSTATE_FETCH to ON")
  endif()
  string(TOLOWER moonstate_${name} content)
  message(STATUS "Fetching ${repository} ${tag}, which is not installed")
  FetchContent_Declare(${content} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                       GIT_SUBMODULES "" SOURCE_SUBDIR not-added)
  FetchContent_MakeAvailable(${content})
  set(folder ${${content}_SOURCE_DIR})
  string(TOLOWER moonstate_fetched_${name} target)
  add_library(${target} ${kind})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  set(MOONSTATE_${name}_TARGET ${target} PARENT_SCOPE)
endmacro()

function(moonstate_fetch_fmt)
  moonstate_fetch(FMT fmtlib/fmt 11.1.4 STATIC)
  target_sources(${target} PRIVATE ${folder}/src/format.cc)
  target_include_directories(${target} SYSTEM PUBLIC ${folder}/include)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE $<$<BOOL:${MSVC}>:/utf-8>)
endfunction()

function(moonstate_fetch_json)
  moonstate_fetch(JSON nlohmann/json v3.11.3 INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${folder}/include)
endfunction()

function(moonstate_fetch_simdjson)
  moonstate_fetch(SIMDJSON simdjson/simdjson v3.12.3 STATIC)
  target_sources(${target} PRIVATE ${folder}/src/simdjson.cpp)
  target_include_directories(${target} SYSTEM PUBLIC ${folder}/include PRIVATE ${folder}/src)
  target_compile_features(${target} PRIVATE cxx_std_20)
endfunction()

function(moonstate_fetch_zstd)
  moonstate_fetch(ZSTD facebook/zstd v1.5.6 STATIC)
  file(GLOB sources ${folder}/lib/common/*.c ${folder}/lib/compress/*.c ${folder}/lib/decompress/*.c)
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} SYSTEM PUBLIC ${folder}/lib)
  target_compile_definitions(${target} PRIVATE ZSTD_DISABLE_ASM)
endfunction()

function(moonstate_fetch_lua)
  moonstate_fetch(LUA lua/lua v5.4.8 STATIC)
  file(GLOB sources ${folder}/l*.c)
  list(FILTER sources EXCLUDE REGEX "/(lua|luac|ltests)\\.c$")
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} SYSTEM PUBLIC ${folder})
  # As in Lua's own release, so that scripts see the same library as with an installed Lua.
  target_compile_definitions(${target} PUBLIC LUA_COMPAT_5_3)
  if(UNIX)
    target_compile_definitions(${target} PRIVATE LUA_USE_POSIX LUA_USE_DLOPEN)
    target_link_libraries(${target} PRIVATE m ${CMAKE_DL_LIBS})
  endif()
endfunction()

function(moonstate_fetch_cli11)
  moonstate_fetch(CLI11 CLIUtils/CLI11 v2.4.2 INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${folder}/include)
endfunction()
