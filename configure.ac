AC_PREREQ([2.69])
AC_INIT([Trivet], [0.1.0], [], [trivet])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([include/trivet/trivet.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG

AC_CANONICAL_HOST
AS_CASE([$host_cpu], [x86_64 | aarch64 | arm64], [],
    [AC_MSG_ERROR([Trivet runs on x86-64 and aarch64, not on $host_cpu])])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

TRIVET_REQUIRE_IEEE_ARITHMETIC

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])],
    [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])
AM_CONDITIONAL([HAVE_VERSION_SCRIPT], [test "$with_gnu_ld" = yes])

AC_SEARCH_LIBS([fmaf], [m])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_CHECK_FUNCS([__cxa_thread_atexit_impl gettid dl_iterate_phdr pthread_setaffinity_np sched_getaffinity secure_getenv])

TRIVET_REQUIRE_PACKAGE([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
TRIVET_REQUIRE_PACKAGE([JANSSON], [jansson >= 2.11], [libjansson-dev])
TRIVET_REQUIRE_PACKAGE([PROTOBUF_C], [libprotobuf-c >= 1.3], [libprotobuf-c-dev])
AC_CHECK_PROGS([PROTOC_C], [protoc-c protoc])
AS_IF([test -z "$PROTOC_C"],
    [AC_MSG_ERROR([protoc-c is missing; on Debian and Ubuntu, install protobuf-c-compiler])])
TRIVET_REQUIRE_PACKAGE([UTF8PROC], [libutf8proc >= 2.5], [libutf8proc-dev])
TRIVET_REQUIRE_PACKAGE([XXHASH], [libxxhash >= 0.8], [libxxhash-dev])
TRIVET_REQUIRE_PACKAGE([YAML], [yaml-0.1 >= 0.2], [libyaml-dev])
TRIVET_REQUIRE_PACKAGE([ZIP], [libzip >= 1.5], [libzip-dev])
dnl libcsv is under the LGPL, so only programs link it, and libtrivet does not.
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])],
    [AC_MSG_ERROR([libcsv is missing; on Debian and Ubuntu, install libcsv-dev])])
PKG_CHECK_MODULES([CHECK], [check >= 0.13], [tests=yes],
    [tests="no: install check, then configure again"])
AM_CONDITIONAL([HAVE_CHECK], [test "$tests" = yes])
PKG_CHECK_MODULES([LIBEVENT], [libevent >= 2.1], [orchestrator=yes],
    [orchestrator="no: it needs libevent-dev"])
AM_CONDITIONAL([HAVE_LIBEVENT], [test "$orchestrator" = yes])

TRIVET_FIND_CURL
TRIVET_FIND_CUDA
TRIVET_FIND_OPENCL
TRIVET_FIND_MPI

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile trivet.pc mpi/trivet-mpi.pc])
AC_OUTPUT

AC_MSG_NOTICE([

  $PACKAGE_STRING for $host
    CUDA backend    $cuda_summary
    OpenCL backend  $opencl_summary
    CPU backend     yes
    trivet-mpi      $mpi_summary
    Fetching models $curl_summary
    Libraries       shared: $enable_shared, static: $enable_static
    Tests           $tests
    Example daemon  $orchestrator
    Compiler        $CC $CFLAGS $WERROR_CFLAGS
    Prefix          $prefix
])

TRIVET_KEEP_BOOTSTRAP
