find_package(GTest REQUIRED)
find_package(Python 3.11 REQUIRED)
find_program(MAPSC_LIT NAMES lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources} ../tool/driver/nvcc_flags.cpp)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(unit_tests PRIVATE mapsc_core mapsc_runtime mapsc_cpu GTest::gmock GTest::gtest_main)
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h>)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND "${MAPSC_LIT}" --succinct --verbose "${CMAKE_CURRENT_BINARY_DIR}/lit")

foreach(generator IN ITEMS Ninja "Unix Makefiles")
  foreach(target IN ITEMS cuda cpu)
    string(MAKE_C_IDENTIFIER "package ${generator} ${target}" name)
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package/check" "${PROJECT_BINARY_DIR}" "${generator}" ${target})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "CUDACXX=${CUDAToolkit_NVCC_EXECUTABLE}")
  endforeach()
endforeach()

add_test(NAME fuzz COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz" run 1-40 --batch=20 --least-tiled=24
                           "--mapsc=$<TARGET_FILE:mapsc>" "--folder=${CMAKE_CURRENT_BINARY_DIR}/fuzz")
add_test(NAME fuzz_loops COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz" run 1-12 --loops --batch=12
                                 --least-fused=8
                                 "--mapsc=$<TARGET_FILE:mapsc>" "--folder=${CMAKE_CURRENT_BINARY_DIR}/fuzz-loops")
add_test(NAME fuzz_atomics COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz" run R1-6 --batch=6 --least-tiled=3
                                   "--mapsc=$<TARGET_FILE:mapsc>" "--folder=${CMAKE_CURRENT_BINARY_DIR}/fuzz-atomics")
add_test(NAME fuzz_blocks COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz" run B1-6 --batch=6 --least-tiled=4
                                  "--mapsc=$<TARGET_FILE:mapsc>" "--folder=${CMAKE_CURRENT_BINARY_DIR}/fuzz-blocks")
add_test(NAME fuzz_graphs COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/fuzz" run G1-16 --batch=16 --least-tiled=14
                                  "--mapsc=$<TARGET_FILE:mapsc>" "--folder=${CMAKE_CURRENT_BINARY_DIR}/fuzz-graphs")
