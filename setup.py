"""Builds the Python package: libtrivet through its own autotools, linked into one extension."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
PACKAGES = (
    "build-essential autoconf automake libtool pkg-config python3-dev "
    "libcsv-dev libhwloc-dev libjansson-dev libprotobuf-c-dev libutf8proc-dev libxxhash-dev "
    "libyaml-dev libzip-dev protobuf-c-compiler"
)
BUILD_PRODUCTS = shutil.ignore_patterns(".*", "*.o", "*.l[ao]", "config.status", "Makefile")


def stop(cause: str) -> SystemExit:
    return SystemExit(
        f"error: {cause}\nOn Debian or Ubuntu, this installs what Trivet needs to build:\n"
        f"    sudo apt-get install {PACKAGES}"
    )


def copy_sources(target: Path) -> None:
    """configure refuses a tree that was built in place, and pip should leave the checkout alone."""
    included = re.findall(r"^include ([^/\s]+)/", (ROOT / "Makefile.am").read_text(), re.MULTILINE)
    for folder in {"build-aux", "include", "m4", *included}:
        shutil.copytree(ROOT / folder, target / folder, ignore=BUILD_PRODUCTS)
    for pattern in ("configure*", "*.am", "*.in", "*.m4", "*.map"):
        for file in ROOT.glob(pattern):
            shutil.copy2(file, target)


def build_library(root: Path) -> list[str]:
    """Returns the linker's arguments for it."""
    copy_sources(root)
    folder = root / "build"  # as in scripts/test, so that a compiler cache can share the objects
    folder.mkdir()
    configure = ["sh", "../configure", "--disable-shared", "--with-pic"]
    configure += ["--without-curl", "--without-mpi"]  # only the programs need these
    if subprocess.run(configure, cwd=folder, check=False).returncode:
        raise stop("Trivet's configure failed, for the reason above.")
    for goal in ("config.h", "libtrivet.la"):
        subprocess.run(["make", f"-j{os.cpu_count() or 1}", goal], cwd=folder, check=True)
    description = (folder / "libtrivet.la").read_text()
    needed = re.findall(r"^dependency_libs='(.*)'", description, re.MULTILINE)[0]
    # For a dependency that has a libtool archive, libtool names that in place of -lNAME.
    needed = re.sub(r"(\S+)/lib(\S+)\.la", r"-L\1 -l\2", needed)
    return [str(folder / ".libs/libtrivet.a"), *shlex.split(needed), "-pthread"]


class BuildWithLibrary(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            raise stop("Python's C headers are missing.")
        with tempfile.TemporaryDirectory() as folder:
            extension.extra_link_args += build_library(Path(folder))
            self.force = True  # setuptools cannot tell whether the library changed
            super().build_extension(extension)


setup(
    version=re.findall(r"AC_INIT\(\[\w+\], \[(.+?)\]", (ROOT / "configure.ac").read_text())[0],
    ext_modules=[
        Extension(
            "trivet._native",
            sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("bindings/python/native/*.c")),
            include_dirs=["include", numpy.get_include()],
            libraries=["csv"],  # under the LGPL, so it stays a shared library
            extra_compile_args=["-std=c11", "-fvisibility=hidden"],
            # Keeps this copy of the library apart from any other in the process.
            extra_link_args=["-Wl,--exclude-libs,ALL"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildWithLibrary},
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build": {"build_base": "build-python"}},
)
