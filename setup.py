"""Compiles every module whose first line starts with `# cython:`. All else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}

extensions = [
    Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [path.as_posix()],
        # Debugging symbols double the build's time and size.
        extra_compile_args=[] if sys.platform == "win32" else ["-g0"],
    )
    for path in sorted(SOURCE.rglob("*.py"))
    if path.read_bytes().startswith(b"# cython:")
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.process_cpu_count()}},
)
