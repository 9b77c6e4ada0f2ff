# A project of its own, built as a user's would be. `./run bench` configures it.
cmake_minimum_required(VERSION 3.24)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(bench CXX CUDA)

find_package(mapsc REQUIRED)
find_path(NPP_INCLUDE_DIR npp.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} REQUIRED)
foreach(name IN ITEMS nppif nppc)
  find_library(NPP_${name} lib${name}.so.13 HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
endforeach()

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
# So that the program also finds cudart and NPP on another machine.
set(CMAKE_BUILD_RPATH "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib64" /usr/local/cuda/lib64)
add_link_options(LINKER:--disable-new-dtags)

add_library(plain OBJECT kernels.cu loops.cu volumes.cu)
target_compile_definitions(plain PRIVATE BUILD=plain)
target_compile_options(plain PRIVATE -diag-suppress=2803)

add_library(translated STATIC)
mapsc_target_sources(translated PRIVATE kernels.cu loops.cu volumes.cu)
target_compile_definitions(translated PRIVATE BUILD=translated)

add_executable(bench main.cu measure.cu peer.cu)
target_include_directories(bench SYSTEM PRIVATE "${NPP_INCLUDE_DIR}")
target_link_libraries(bench PRIVATE plain translated "${NPP_nppif}" "${NPP_nppc}")

# A program made of STEM_main.cu and both builds of STEM_kernels.cu.
function(add_benchmark program stem)
  target_sources(plain PRIVATE ${stem}_kernels.cu)
  mapsc_target_sources(translated PRIVATE ${stem}_kernels.cu)
  add_executable(${program} ${stem}_main.cu measure.cu)
  target_link_libraries(${program} PRIVATE plain translated)
endfunction()

# Where the library is installed, the program times it too, under WITH_<PEER>.
function(add_peer program peer library)
  find_library(${peer} ${library} HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  if(${peer})
    target_compile_definitions(${program} PRIVATE WITH_${peer})
    target_link_libraries(${program} PRIVATE "${${peer}}")
  endif()
endfunction()

add_benchmark(bench-blocks block)
add_peer(bench-blocks CUBLAS libcublas.so.13)
add_benchmark(bench-atomics reduce)
add_benchmark(bench-sparse sparse)
add_peer(bench-sparse CUSPARSE libcusparse.so.12)
