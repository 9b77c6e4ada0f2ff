# Plain C++ over the cudart API. A program links it with either cudart or the CPU executor.
file(GLOB sources CONFIGURE_DEPENDS *.cpp check/*.cpp fuse/*.cpp launch/*.cpp plan/*.cpp sparse/*.cpp)
add_library(mapsc_runtime STATIC ${sources})
target_include_directories(mapsc_runtime PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_include_directories(mapsc_runtime PRIVATE .)
target_include_directories(mapsc_runtime SYSTEM PUBLIC "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")

add_subdirectory(cpu)
