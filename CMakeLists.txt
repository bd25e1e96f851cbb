cmake_minimum_required(VERSION 3.25)
project(moonstate VERSION 1.0.0 LANGUAGES C CXX)

option(MOONSTATE_TESTS "Build the tests" OFF)
option(MOONSTATE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)

if(MOONSTATE_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
