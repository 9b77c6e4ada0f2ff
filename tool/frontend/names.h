// Names for kernels and types, to be written far from their declarations.
#pragma once

#include <clang/AST/Decl.h>

#include <optional>
#include <string>

namespace mapsc::frontend {

/// The type with all its qualifiers from `::` on; nothing where it is local, private or unnamed.
std::optional<std::string> globalName(clang::QualType type, const clang::ASTContext &context);

/// The same for something declared in a namespace or a class, without template arguments.
std::optional<std::string> globalName(const clang::NamedDecl &declaration);

/// An expression for the address of exactly this kernel, such as `&::convolve<3>`, that holds at the end of the file.
std::optional<std::string> addressOf(const clang::FunctionDecl &kernel);

/// The name for a message, with its quotes.
std::string quoted(const clang::NamedDecl &declaration);

} // namespace mapsc::frontend
