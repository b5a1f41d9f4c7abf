# TRIVET_REQUIRE_PACKAGE(PREFIX, MODULE, DEBIAN-PACKAGE)
# Also lists the module in trivet.pc, for static linking.
AC_DEFUN([TRIVET_REQUIRE_PACKAGE], [
PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([pkg-config does not find $2; on Debian and Ubuntu, install pkg-config and $3])])
AC_SUBST([PRIVATE_MODULES], ["${PRIVATE_MODULES:+$PRIVATE_MODULES, }$2"])
])

# TRIVET_REQUIRE_IEEE_ARITHMETIC
# Refuses flags that would change Trivet's answers. The test also goes into config.h, to catch
# flags that are given to make.
m4_define([_TRIVET_IEEE_TEST], [[
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ == 2 || \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "Trivet needs IEEE 754 arithmetic: build it without -ffast-math, -Ofast and their parts"
#endif]])
AC_DEFUN([TRIVET_REQUIRE_IEEE_ARITHMETIC], [
AH_BOTTOM(_TRIVET_IEEE_TEST)
AC_MSG_CHECKING([whether the flags keep to IEEE 754 arithmetic])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([_TRIVET_IEEE_TEST])], [culprit=],
    [culprit="a flag in '$CC $CPPFLAGS $CFLAGS'"])
# No macro betrays some of these, and at link time others flush the host program's denormals.
for flag in $CC $CPPFLAGS $CFLAGS $LDFLAGS; do
    AS_CASE([$flag],
        [-Ofast | -ffast-math | -funsafe-math-optimizations | -fassociative-math | \
         -freciprocal-math | -fno-signed-zeros | -fno-honor-* | -ffp-model=fast | \
         -ffp-model=precise | -ffp-contract=fast* | -ffp-contract=on], [culprit=$flag])
done
AS_IF([test -z "$culprit"], [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([$culprit would make the CPU's answers differ from the GPUs'; leave it out])])
])

# _TRIVET_BACKEND(NAME, name, WHAT-IS-MISSING)
# Settles a backend from $name_summary, which is empty if its headers were not found.
AC_DEFUN([_TRIVET_BACKEND], [
AM_CONDITIONAL([WITH_$1], [test -n "$$2_summary"])
AS_IF([test -n "$$2_summary"], [AC_DEFINE([TRIVET_WITH_$1], [1], [The $2 backend is built.])],
    [test "$with_$2" = no], [$2_summary="no: --without-$2"],
    [test "$with_$2" = check], [$2_summary="no: $3"],
    [AC_MSG_ERROR([--with-$2=$with_$2: $3])])
])

# TRIVET_FIND_CUDA
# Only headers are needed, since the libraries are opened at run time.
AC_DEFUN([TRIVET_FIND_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [build the CUDA backend, with the toolkit in DIR @<:@default: if one is found@:>@])],
    [], [with_cuda=check])
AS_CASE([$with_cuda],
    [no], [set x],
    [yes | check], [set x "$CUDA_HOME" "$CUDA_PATH" /usr/local/cuda /opt/cuda /usr],
    [set x "$with_cuda"])
shift
AC_MSG_CHECKING([for the CUDA headers])
cuda_summary=
for toolkit; do
    test -n "$toolkit" && test -f "$toolkit/include/cuda.h" &&
        test -f "$toolkit/include/nvrtc.h" || continue
    cuda_summary="yes: $toolkit"
    # Naming /usr/include would upset the order of the compiler's own headers.
    test "$toolkit" = /usr || CUDA_CPPFLAGS="-isystem $toolkit/include"
    break
done
AC_MSG_RESULT([${cuda_summary:-no}])
AC_SUBST([CUDA_CPPFLAGS])
_TRIVET_BACKEND([CUDA], [cuda], [cuda.h and nvrtc.h, from the CUDA toolkit, were not found])
])

# TRIVET_FIND_OPENCL
AC_DEFUN([TRIVET_FIND_OPENCL], [
AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl],
    [leave the OpenCL backend out @<:@default: build it if CL/cl.h is found@:>@])],
    [], [with_opencl=check])
opencl_summary=
AS_IF([test "$with_opencl" != no],
    [AC_CHECK_HEADER([CL/cl.h], [opencl_summary=yes], [], [#define CL_TARGET_OPENCL_VERSION 120])])
_TRIVET_BACKEND([OPENCL], [opencl], [CL/cl.h, from opencl-c-headers, was not found])
])

# TRIVET_FIND_CURL
# For the programs alone, which fetch models with libcurl and check their hashes with libcrypto.
AC_DEFUN([TRIVET_FIND_CURL], [
AC_ARG_WITH([curl], [AS_HELP_STRING([--without-curl],
    [build programs that cannot fetch a model, and need neither libcurl nor libcrypto])])
curl_summary="no: --without-curl"
AS_IF([test "$with_curl" != no],
    [PKG_CHECK_MODULES([CURL], [libcurl >= 7.68 libcrypto >= 1.1], [curl_summary=yes],
        [AC_MSG_ERROR([pkg-config does not find libcurl and libcrypto; on Debian and Ubuntu, install
libcurl4-openssl-dev and libssl-dev, or configure --without-curl])])])
AM_CONDITIONAL([WITH_CURL], [test "$curl_summary" = yes])
])

# TRIVET_FIND_MPI
# For libtrivet-mpi and its program alone. On Debian, mpi-c is whichever MPI is the default.
AC_DEFUN([TRIVET_FIND_MPI], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi@<:@=MODULE@:>@],
    [build trivet-mpi and its library, with this pkg-config module @<:@default: if one is found@:>@])],
    [], [with_mpi=check])
AS_CASE([$with_mpi], [no], [set x], [yes | check], [set x mpi-c ompi-c mpich], [set x "$with_mpi"])
shift
AC_MSG_CHECKING([for MPI])
MPI_MODULE=
for module; do
    PKG_CHECK_EXISTS([$module], [MPI_MODULE=$module; break])
done
AC_MSG_RESULT([${MPI_MODULE:-no}])
mpi_missing="pkg-config finds no MPI; on Debian and Ubuntu, install libopenmpi-dev"
AS_IF([test -n "$MPI_MODULE"], [mpi_summary="yes: $MPI_MODULE"
        MPI_CFLAGS=`$PKG_CONFIG --cflags "$MPI_MODULE" | sed 's/-I\//-isystem \//g'`
        MPI_LIBS=`$PKG_CONFIG --libs "$MPI_MODULE"`],
    [test "$with_mpi" = no], [mpi_summary="no: --without-mpi"],
    [test "$with_mpi" = check], [mpi_summary="no: $mpi_missing"],
    [AC_MSG_ERROR([--with-mpi=$with_mpi: $mpi_missing])])
AC_SUBST([MPI_MODULE])
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AM_CONDITIONAL([WITH_MPI], [test -n "$MPI_MODULE"])
])

# TRIVET_KEEP_BOOTSTRAP
# The configure script in version control is a few lines that generate the real one. This, as the
# last line of configure.ac, has autoconf write those lines back in place of its own output, so
# autoreconf and make never change a tracked file. The script leaves the line out when it generates.
AC_DEFUN([TRIVET_KEEP_BOOTSTRAP],
[m4_divert_push([BINSH])m4_esyscmd([sed 1d configure | sed 's/.*/[&]/'])m4_builtin([m4exit], [0])])
