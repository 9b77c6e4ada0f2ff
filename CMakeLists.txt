cmake_minimum_required(VERSION 3.24)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(mapsc VERSION 0.1.0 LANGUAGES C CXX)

option(MAPSC_BUILD_TESTS "Build mapsc's tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")

# The build tree is laid out as an install tree is, so that mapsc finds its files in one way.
# The generator expression keeps multi-configuration generators from adding a folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/mapsc")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/tool/driver/stubs" "${PROJECT_BINARY_DIR}/share/mapsc/stubs" SYMBOLIC)

find_package(CUDAToolkit 13.0 REQUIRED)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH MAPSC_CUDA_PATH)
find_package(Clang 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

add_subdirectory(runtime)
add_subdirectory(tool)
if(MAPSC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
