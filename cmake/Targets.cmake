# The settings that all of the project's own code is compiled with.
function(moonstate_own_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  if(MSVC)
    target_compile_options(${target} PRIVATE /utf-8 /bigobj /permissive-)
    target_compile_definitions(${target} PRIVATE _CRT_NONSTDC_NO_WARNINGS _CRT_SECURE_NO_WARNINGS)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
                                             $<$<BOOL:${MOONSTATE_WERROR}>:-Werror>)
  endif()
  target_compile_definitions(${target} PRIVATE $<$<BOOL:${WIN32}>:NOMINMAX WIN32_LEAN_AND_MEAN>)
  target_compile_options(${target} PRIVATE $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>)
  # When it optimises, GCC 12 gives these for correct uses of std::optional and std::string.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized -Wno-restrict>)
endfunction()

# The linker's flag that leaves out the functions which a program never calls.
if(APPLE)
  set(MOONSTATE_DROP_UNUSED -Wl,-dead_strip)
elseif(NOT WIN32)
  set(MOONSTATE_DROP_UNUSED -Wl,--gc-sections)
endif()

# Adds the sources in and below each folder to a target. In a unity build a folder is one translation unit.
function(moonstate_add_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    if(sources)
      target_sources(${target} PRIVATE ${sources})
      set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()

# Has the build fail if a folder includes a header of any room but these.
function(moonstate_check_room target room)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${room}/*.cpp ${room}/*.hpp)
  string(JOIN "," uses ${ARGN})
  add_custom_command(OUTPUT ${room}.checked DEPENDS ${files} VERBATIM COMMENT "Checking the includes of ${room}"
                     COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${room} -DUSES=${uses}
                             -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckRoom.cmake
                     COMMAND ${CMAKE_COMMAND} -E touch ${room}.checked)
  target_sources(${target} PRIVATE ${room}.checked)
endfunction()

# Makes a text file the string `name_ext` of the header "embedded/name_ext.hpp".
function(moonstate_embed target file)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${name}.hpp @ONLY CONTENT
       "#pragma once\n#include <string_view>\ninline constexpr std::string_view @name@ = R\"embedded(@text@)embedded\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
