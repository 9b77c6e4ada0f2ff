// Where a struct's members lie, and expressions that reach them.
#pragma once

#include <clang/AST/ExprCXX.h>

namespace mapsc::frontend {

/// Where a field, or a direct base that is not virtual, lies in its class, in bytes.
std::int64_t offsetOf(const clang::ValueDecl *field);
std::int64_t offsetOf(clang::QualType base, const clang::CXXRecordDecl *derived);

/// `object.field`, where the field is one of the object's own class.
clang::Expr *memberOf(clang::ASTContext &context, clang::Expr *object, clang::FieldDecl &field,
                      clang::SourceLocation where);

/// `array[index]`
clang::Expr *elementOf(clang::ASTContext &context, clang::Expr *array, std::uint64_t index);

/// The object as one of its direct bases.
clang::Expr *baseOf(clang::ASTContext &context, clang::Expr *object, clang::CXXBaseSpecifier &base);

/// A copy of `expression` in which each bare member is taken from the last of `objects` that has it.
/// Null where the expression is of a kind that cannot be copied, or no object has the member.
clang::Expr *bindMembers(clang::ASTContext &context, clang::Expr *expression, llvm::ArrayRef<clang::Expr *> objects);

} // namespace mapsc::frontend
