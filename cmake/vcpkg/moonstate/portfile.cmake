# An overlay port, which builds the checkout that it lies in.
cmake_path(SET checkout NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")

vcpkg_check_linkage(ONLY_STATIC_LIBRARY)
vcpkg_check_features(OUT_FEATURE_OPTIONS features FEATURES command MOONSTATE_COMMAND
                     INVERTED_FEATURES command CMAKE_DISABLE_FIND_PACKAGE_CLI11)
vcpkg_cmake_configure(SOURCE_PATH "${checkout}"
                      OPTIONS ${features} -DMOONSTATE_FETCH=OFF -DMOONSTATE_EXAMPLES=OFF -DMOONSTATE_LUA_MODULE=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/moonstate)
if("command" IN_LIST FEATURES)
  vcpkg_copy_tools(TOOL_NAMES moonstate AUTO_CLEAN)
endif()
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share")
vcpkg_install_copyright(FILE_LIST "${checkout}/LICENSE")
