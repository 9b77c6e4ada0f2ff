// Tests `scratch` under --check: what a statement has written to such a buffer is poisoned after it.
#pragma once

#include "check/copies.h"

namespace maps::check {

/// Tells each running statement that has scratch buffers what one launch writes. The writers must be recorded.
void recordWrites(const Audit &audit, const Copies &copies, const Workspace &workspace);

/// If checked launches of the innermost such statement have written through `buffer`, calls `flush`, waits for the
/// device and overwrites those elements.
void poison(const void *buffer, void (*flush)());

} // namespace maps::check
