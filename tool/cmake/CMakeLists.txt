include(CMakePackageConfigHelpers)

set(package "${PROJECT_BINARY_DIR}/lib/cmake/mapsc")
configure_file(mapscConfig.cmake.in "${package}/mapscConfig.cmake" @ONLY)
configure_file(mapscTargetSources.cmake "${package}/" COPYONLY)
configure_file(mapscWriteFlags.cmake "${package}/" COPYONLY)
write_basic_package_version_file("${package}/mapscConfigVersion.cmake" COMPATIBILITY SameMinorVersion)

install(TARGETS mapsc DESTINATION bin)
install(TARGETS mapsc_plugin mapsc_runtime mapsc_cpu DESTINATION lib)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/maps" DESTINATION include)
install(DIRECTORY ../driver/stubs DESTINATION share/mapsc)
install(DIRECTORY "${package}" DESTINATION lib/cmake)

# Under add_subdirectory or FetchContent, the same names stand for the targets being built.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_executable(mapsc::mapsc ALIAS mapsc)
  add_library(mapsc::libruntime ALIAS mapsc_runtime)
  add_library(mapsc::libcpu ALIAS mapsc_cpu)
  include(mapscTargetSources.cmake)
  _mapsc_add_runtime("${PROJECT_SOURCE_DIR}/include")
endif()
