find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)

# One suite a folder, named as the folder of src/ that it tests.
set(suites snapshot format store diff vm persist script game rollback)

add_executable(moonstate_tests)
moonstate_own_target(moonstate_tests)
moonstate_add_folders(moonstate_tests support ${suites})
target_include_directories(moonstate_tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(moonstate_tests PRIVATE MOONSTATE_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(moonstate_tests PRIVATE moonstate fmt::fmt zstd::libzstd_shared Boost::unit_test_framework)

foreach(suite IN LISTS suites)
  add_test(NAME ${suite} COMMAND moonstate_tests --run_test=${suite}_tests)
endforeach()
