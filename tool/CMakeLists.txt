find_package(Clang REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# One set of objects serves the program and the plugin.
file(GLOB sources CONFIGURE_DEPENDS ir/*.cpp analysis/*.cpp transform/*.cpp schedule/*.cpp emit/*.cpp frontend/*.cpp
     driver/compile_kernel.cpp)
add_library(mapsc_core OBJECT ${sources})
target_include_directories(mapsc_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(mapsc_core SYSTEM PUBLIC ${CLANG_INCLUDE_DIRS})
target_precompile_headers(mapsc_core PRIVATE <clang/AST/ASTContext.h> <clang/AST/ExprCXX.h> <clang/Sema/Sema.h>
                          <clang/Frontend/CompilerInstance.h> <clang/Lex/Preprocessor.h>)
