# A user's project. Each flag below changes what the program prints, or whether it builds.
cmake_minimum_required(VERSION 3.24)
project(downstream CXX)
find_package(mapsc 0.1 REQUIRED)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE "include dir")
target_compile_definitions(settings INTERFACE [[GREETING="two words"]])

add_library(smoothing STATIC)
target_link_libraries(smoothing settings)
add_subdirectory(library)

# These come after mapsc_target_sources, and still count.
add_compile_definitions(FROM_DIRECTORY)
target_compile_definitions(smoothing PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:FOR_CUDA> $<$<COMPILE_LANGUAGE:CXX>:FOR_CXX>)
target_compile_options(smoothing PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false> "SHELL:-D FROM_OPTIONS")
set_source_files_properties(library/smooth.cu PROPERTIES COMPILE_DEFINITIONS FROM_SOURCE)
string(APPEND CMAKE_CUDA_FLAGS " -DFROM_FLAGS")

add_executable(app main.cpp)
target_link_libraries(app smoothing)
