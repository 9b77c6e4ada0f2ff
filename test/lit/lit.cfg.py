"""Run one folder or file with `lit -sv build/test/lit/<area>/<name>.cu`."""

import os
import shlex

import lit.formats

config.name = "mapsc"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([config.llvm_tools_dir, config.environment["PATH"]])

build, cuda = config.build_dir, config.cuda_dir
commands = {
    "%mapsc": [f"{build}/bin/mapsc"],
    "%nvcc": [f"{cuda}/bin/nvcc", "-diag-suppress=2803", f"-I{build}/include"],
    "%clang_plugin": [
        "clang++",
        f"-fplugin={build}/lib/libmapsc.so",
        "-fsyntax-only",
        "--cuda-host-only",
        f"--cuda-path={cuda}",
        "-Wno-everything",
        f"-I{build}/include",
        f"-isystem{cuda}/include/cccl",
        f"-idirafter{build}/share/mapsc/stubs",
        "--include=mapsc_prelude.h",
    ],
    "%build": [build],
    "%cuda_path": [cuda],
}
config.substitutions += [(name, shlex.join(words)) for name, words in commands.items()]
# lit leaves its own paths unquoted, and the checkout's may hold spaces.
config.substitutions += [(rf"(?<!'){path}\b", f"'{path}'") for path in ("%s", "%S", "%t")]
