# The passes never see Clang's AST. Without its headers they are much quicker to check.
file(GLOB sources CONFIGURE_DEPENDS ir/*.cpp analysis/*.cpp transform/*.cpp schedule/*.cpp fuse/*.cpp emit/*.cpp staging/*.cpp
     sparse/*.cpp)
add_library(mapsc_passes OBJECT ${sources})
target_include_directories(mapsc_passes PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(mapsc_passes SYSTEM PUBLIC ${CLANG_INCLUDE_DIRS})
target_link_libraries(mapsc_passes PUBLIC LLVM)
# Designated initialisers leave members at their defaults on purpose.
target_compile_options(mapsc_passes PUBLIC -Wno-missing-field-initializers)
target_precompile_headers(mapsc_passes PRIVATE <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h>
                          <llvm/Support/FormatVariadic.h> <map> <set>)

# One set of objects serves the program, the plugin and the unit tests.
file(GLOB sources CONFIGURE_DEPENDS frontend/*.cpp rewrite/*.cpp suggest/*.cpp check/*.cpp driver/action*.cpp
     driver/*_kernel.cpp)
add_library(mapsc_core OBJECT ${sources})
target_link_libraries(mapsc_core PUBLIC mapsc_passes clang-cpp)
target_sources(mapsc_core INTERFACE $<TARGET_OBJECTS:mapsc_passes>)
target_precompile_headers(mapsc_core PRIVATE <clang/AST/ASTContext.h> <clang/AST/ExprCXX.h> <clang/Sema/Sema.h>
                          <clang/Frontend/CompilerInstance.h> <clang/Lex/Preprocessor.h>)

file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp)
add_library(mapsc_driver OBJECT driver/installation.cpp driver/nvcc_flags.cpp driver/toolchain.cpp driver/main.cpp ${sources})
target_link_libraries(mapsc_driver PUBLIC mapsc_core)
target_precompile_headers(mapsc_driver REUSE_FROM mapsc_core)
execute_process(COMMAND g++ -print-file-name=include OUTPUT_VARIABLE MAPSC_GCC_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
configure_file(driver/configuration.h.in driver/configuration.h ESCAPE_QUOTES @ONLY)
target_include_directories(mapsc_driver PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(mapsc)
target_link_libraries(mapsc PRIVATE mapsc_driver mapsc_core)

file(GLOB sources CONFIGURE_DEPENDS driver/plugin*.cpp)
add_library(mapsc_plugin MODULE ${sources})
target_link_libraries(mapsc_plugin PRIVATE mapsc_core)
target_precompile_headers(mapsc_plugin REUSE_FROM mapsc_core)
set_target_properties(mapsc_plugin PROPERTIES OUTPUT_NAME mapsc DEFINE_SYMBOL "")
set_target_properties(mapsc mapsc_plugin PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

add_subdirectory(cmake)
