// A toolkit without cuRAND will do, though Clang's own headers include one of its files.
// RUN: rm -rf %t && mkdir -p %t/include %t/usr && cd %t
// RUN: ln -s %cuda_path/bin %cuda_path/lib64 %cuda_path/nvvm .
// RUN: ln -s %cuda_path/include/* include && rm -f include/curand*

// The system root leaves out /usr/local, which may have a copy.
// RUN: ln -s /usr/include /usr/lib usr
// RUN: %mapsc --cuda-path=%t %s -o out.cu -MD -- -Xcompiler --sysroot=.
// RUN: FileCheck %s --input-file=out.cu.d
// CHECK: stubs/curand_mtgp32_kernel.h
