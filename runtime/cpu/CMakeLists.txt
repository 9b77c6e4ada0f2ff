# The stand-in for cudart, and the executor behind it.
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(mapsc_cpu STATIC ${sources})
target_include_directories(mapsc_cpu SYSTEM PUBLIC "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
target_link_libraries(mapsc_cpu PRIVATE Boost::context Threads::Threads)
target_precompile_headers(mapsc_cpu PRIVATE <algorithm> <cuda_runtime_api.h> <deque> <functional> <map> <memory> <mutex>
                          <random> <set> <sstream> <vector>)
# Every access of every kernel passes through here, whatever the build type.
target_compile_options(mapsc_cpu PRIVATE -O2)
