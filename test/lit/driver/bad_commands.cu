// A command that cannot be carried out says why and what to do, and writes nothing.
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s in.cu

// RUN: not %mapsc 2>&1 | FileCheck %s --check-prefix=NO-INPUT
// NO-INPUT: mapsc: error: there is no input file; name a .cu file, or see --help

// RUN: not %mapsc missing.cu -o out.cu 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: mapsc: error: there is no file 'missing.cu'; check the path

// RUN: not %mapsc in.cu -o ./in.cu 2>&1 | FileCheck %s --check-prefix=SAME
// RUN: not %mapsc in.cu -o out.cu -MF ./in.cu 2>&1 | FileCheck %s --check-prefix=SAME
// SAME: mapsc: error: './in.cu' is both input and output; give the output another name

// RUN: not %mapsc in.cu %s -o out.cu 2>&1 | FileCheck %s --check-prefix=SEVERAL
// SEVERAL: mapsc: error: -o and -p take one input file

// RUN: not %mapsc -c in.cu 2>&1 | FileCheck %s --check-prefix=NO-OUTPUT
// NO-OUTPUT: mapsc: error: there is no output file; name one with -o

// RUN: not %mapsc --plain in.cu -o out.cu 2>&1 | FileCheck %s --check-prefix=PLAIN
// PLAIN: mapsc: error: --plain leaves nothing to do; add -c, --link or --run

// RUN: not %mapsc --cuda-path=nowhere in.cu -o out.cu 2>&1 | FileCheck %s --check-prefix=TOOLKIT
// TOOLKIT: mapsc: error: there is no CUDA toolkit in 'nowhere'; give --cuda-path the folder that holds bin/nvcc

// RUN: not %mapsc in.cu -o out.cu -- -std=c++99 2>&1 | FileCheck %s --check-prefix=STANDARD
// STANDARD: error: invalid value 'c++99'

// RUN: echo '-optf loop' > loop
// RUN: not %mapsc in.cu -o out.cu -- --options-file loop 2>&1 | FileCheck %s --check-prefix=CYCLE
// CYCLE: mapsc: error: options file 'loop' includes itself; break the cycle

// RUN: not test -e out.cu
// RUN: cmp %s in.cu
