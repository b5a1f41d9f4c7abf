# shellcheck shell=bash
# The stages of .ci/run. stage_NAME runs one, from the top of the source tree. ready_NAME, if there is
# one, does the part that no load can disturb, such as building: it runs earlier, in the background.
# shellcheck disable=SC2154 # scripts/setup.sh sets `build`
work=$PWD/build-ci
tools=$PWD/$build/venv/bin

# Without a toolkit, NVIDIA's wheels supply NVRTC and the headers.
install_cuda() {
    test ! -f "${CUDA_HOME:-/usr/local/cuda}/include/nvrtc.h" || return 0
    export CUDA_HOME=$work/cuda/nvidia/cu13
    export LD_LIBRARY_PATH=$CUDA_HOME/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    test -d "$CUDA_HOME" || install_python_packages --target "$work/cuda" \
        'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*'
}

prepare() {
    install_test_tools abigail-tools ccache clang-format-14 clang-tidy-14 git libevent-dev \
        libopenmpi-dev mandoc prometheus python3-dev shellcheck
    # This generates the build system, which two stages must not do at once.
    { ./configure --version >/dev/null && automake --no-force; } &
    local generator=$!
    install_python_packages 'mypy==2.5.*' 'ruff==0.17.*' xxhash
    install_cuda
    mkdir -p "$work"
    wait "$generator"
    # Builds with the same flags, at the same depth below their sources, share their objects.
    export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=$work/ccache CCACHE_NOHASHDIR=1
    # Only the test stage, which has -Werror, may add to the cache, or a warning could pass there.
    export CCACHE_DEPEND=1 CCACHE_IGNOREOPTIONS=-Werror CCACHE_READONLY=1
    export TRIVET_TEST_PYTHON=$tools/python TRIVET_TEST_NO_SKIP=1 TRIVET_TEST_REQUIRE=cpu,opencl
    # The stages share what others' compilers make. Each build keeps Trivet's own cache apart.
    export POCL_CACHE_DIR=$work/pocl TRIVET_STAND_IN_KERNELS=$work/stand-in
    if test -d ../shared/data; then
        TRIVET_TEST_DATA=$(realpath ../shared/data)
        export TRIVET_TEST_DATA
    fi
}

# For stages that run the tests once more, in another build.
shorten_tests() {
    export TRIVET_TEST_SHORT=1 CK_TIMEOUT_MULTIPLIER=10
    unset TRIVET_TEST_DATA
}

# The files whose first line is like this pattern.
# shellcheck disable=SC2016
scripts_for() { files | xargs -d '\n' awk -v pattern="$1" '$0 ~ pattern {print FILENAME} {nextfile}'; }

stage_lint() {
    local python_scripts status=0
    mapfile -t python_scripts < <({ files '*.py'; scripts_for '^#!.*python'; } | sort -u)
    files '*.[ch]' '*.hh' '*.cu' '*.cuh' '*.cl' | xargs clang-format-14 --dry-run --Werror || status=1
    { files '*.sh'; scripts_for '^#!.*[ /](ba)?sh$'; } | sort -u |
        xargs shellcheck --external-sources || status=1
    "$tools/ruff" check . "${python_scripts[@]}" || status=1
    "$tools/ruff" format --check "${python_scripts[@]}" || status=1
    # The python stage checks the package and the benchmarks, with what they import.
    printf '%s\n' "${python_scripts[@]}" | sed -E '/^(tests|bindings|bench)\/|^setup.py$/d' |
        xargs -r -n 1 "$tools/mypy" || status=1
    mandoc -T lint -W warning cli/trivet.1 || status=1
    scripts/api-reference --check || status=1
    scripts/includes || status=1
    return "$status"
}

# With --with-pic, the static library's objects are the shared one's, from the cache.
stage_test() {
    unset CCACHE_READONLY
    scripts/test --enable-werror --with-cuda --with-opencl --with-mpi --with-pic
}

stage_abi() {
    test -f "$build/Makefile" || configure_in "$build"
    make --silent -C "$build" abi-check
    "$tools/python" -B -m pytest -q -p no:cacheprovider tests/packaging/test_abi.py
}

# The analyser takes most of the time, so it gets a sample of the changed files, and no tests.
ready_tidy() {
    local users analysed most=6
    if test "$TRIVET_TEST_SAMPLE" = all; then most='$'; fi
    configure_in "$work/tidy" --with-cuda --with-opencl --with-mpi
    if grep -qx '\.clang-tidy' <(changed_files); then changed_files() { files .; }; fi
    users=$(changed_files | xargs --no-run-if-empty -d '\n' scripts/includes)
    analysed=$(sed '/^tests\//d' <<<"$users" | shuffle | sed -n "1,${most}p" | xargs)
    echo "$(wc -w <<<"$users") files, and with the analyser: $analysed"
    make --silent --keep-going -C "$work/tidy" -f Makefile -f "$PWD/.ci/tidy.mk" tidy \
        FILES="$(xargs <<<"$users")" ANALYSED="$analysed" 2>&1 | sed '/ warnings\{0,1\} generated\.$/d'
}

stage_tidy() { :; }

# sanitize NAME SANITIZERS [MAKE-ARGUMENT...] builds the tests. -O1 halves the time that takes.
sanitize() {
    configure_in "$work/$1" --disable-static --with-cuda --with-opencl --without-mpi \
        CFLAGS="-O1 -g1 -w -fno-omit-frame-pointer -fsanitize=$2 -fno-sanitize-recover=all"
    make --silent -C "$work/$1" check TESTS= "${@:3}" >/dev/null
}

ready_asan() { sanitize asan address,undefined; }

stage_asan() {
    shorten_tests
    # LeakSanitizer can misjudge the bounds of a loaded library's thread-local data, and crash.
    export ASAN_OPTIONS=allocator_may_return_null=1:exitcode=86:intercept_tls_get_addr=0
    export UBSAN_OPTIONS=print_stacktrace=1:exitcode=86
    export LSAN_OPTIONS=suppressions=$PWD/.ci/leaks.supp:print_suppressions=0
    check_in "$work/asan"
}

# shellcheck disable=SC2016 # make expands it
only_thread_tests=('check_PROGRAMS=$(thread_test_programs)' bin_PROGRAMS= noinst_PROGRAMS= fuzz_targets=)

ready_tsan() { sanitize tsan thread "${only_thread_tests[@]}"; }

stage_tsan() {
    shorten_tests
    export TSAN_OPTIONS=halt_on_error=1:allocator_may_return_null=1:die_after_fork=0
    TSAN_OPTIONS+=:atexit_sleep_ms=100 # each case is a process, and by default waits a second
    # shellcheck disable=SC2016 # make expands it
    check_in "$work/tsan" "${only_thread_tests[@]}" TESTS='$(thread_tests)'
}

ready_fuzz() {
    install_packages clang-14 libclang-rt-14-dev
    tests/fuzz/run -runs=0
}

stage_fuzz() {
    local seed=${TRIVET_TEST_SAMPLE/all/0}
    rm -rf "$work/fuzz/corpus"
    tests/fuzz/run -seed=$((seed + 1)) -runs=20000 # libFuzzer takes 0 to mean a random seed
}

# commit_copy FOLDER makes a repository of the working tree, with what is not committed yet.
commit_copy() {
    rm -rf "$1"
    mkdir -p "$1"
    files | xargs -d '\n' cp --parents --no-dereference --target-directory "$1"
    git -C "$1" init --quiet
    git -C "$1" add --all
    git -C "$1" -c user.name=CI -c user.email= commit --quiet --no-gpg-sign --message 'Copy'
}

# A fresh clone, built in place with neither GPU's headers, must work and stay clean.
stage_bare() {
    shorten_tests
    unset TRIVET_TEST_NO_SKIP TRIVET_TEST_REQUIRE
    # The test stage has run the whole suite, so only a release runs it here too.
    local some_tests=(TESTS='tests/cli/test_devices.py tests/cli/test_search.py tests/cli/test_route.py')
    local optimise=-O0
    if test "$TRIVET_TEST_SAMPLE" = all; then some_tests=() optimise=-O2; fi
    commit_copy "$work/bare"
    cd "$work/bare" || return
    # The machine has the headers, so these stand in front of them.
    mkdir -p "$work/absent/CL"
    for header in cuda.h nvrtc.h CL/{cl,cl_ext,cl_platform,opencl}.h; do
        echo '#error "absent"' >"$work/absent/$header"
    done
    CPATH=$work/absent && export CPATH
    ./configure --quiet --enable-werror --disable-static --without-cuda --without-mpi CFLAGS=$optimise
    if grep '^#define TRIVET_WITH_' config.h; then return 1; fi
    make --silent
    HF_HUB_OFFLINE=1 examples/demo/run "$PWD/trivet" >/dev/null
    git ls-files --modified --others --exclude-standard | awk '{print "unclean: " $0} END {exit NR > 0}'
    check_in . "${some_tests[@]}"
}

# The release has every file, builds every test, installs and uninstalls.
stage_dist() {
    shorten_tests
    configure_in "$work/dist" --with-cuda --with-opencl
    rm -f "$work"/dist/*.tar.gz
    # shellcheck disable=SC2016 # make expands it
    make --silent -C "$work/dist" distcheck VERBOSE=1 \
        TESTS='$(packaging_tests) tests/cli/test_usage.py tests/drivers/test_cuda' \
        DISTCHECK_CONFIGURE_FLAGS='--quiet --disable-static --with-mpi CFLAGS=-O0'
    comm -23 <(files ':!.*' ':!mypy.ini' ':!ruff.toml' | sort) \
        <(tar --list --file "$work"/dist/*.tar.gz | cut -d / -f 2- | sort) |
        awk '{print "not in the release: " $0} END {exit NR > 0}'
}

stage_install() {
    commit_copy "$work/origin"
    .ci/install "file://$work/origin" "$(! sample_is_drawn || sample_of git tarball)"
}

ready_aarch64() { .ci/aarch64 "$work/aarch64" build; }

stage_aarch64() { .ci/aarch64 "$work/aarch64"; }

# It builds in the test stage's folder, so none of it can run earlier.
stage_nvrtc() { .ci/nvrtc "$work/nvrtc"; }

ready_opencl() { .ci/opencl-compilers "$work/opencl" install; }

stage_opencl() { .ci/opencl-compilers "$work/opencl"; }

ready_intel() {
    test ! -d "$work/intel/etc/OpenCL/vendors" || return 0
    command -v micromamba >/dev/null || { echo "This stage needs micromamba on the PATH." >&2; return 1; }
    micromamba create --quiet --yes --prefix "$work/intel" --override-channels --channel conda-forge \
        intel-opencl-rt
}

# The loader sees no driver but Intel's, whose device must pass admission whole.
stage_intel() {
    local suite=tests/conformance/test_conformance
    test -f "$build/Makefile" || configure_in "$build" --with-opencl
    make --silent -C "$build" "$suite"
    OCL_ICD_VENDORS=$work/intel/etc/OpenCL/vendors XDG_CACHE_HOME=$work/intel/cache \
        TRIVET_TEST_TARGETS=opencl TRIVET_TEST_REQUIRE=opencl "$build/$suite"
}

stage_python() { bindings/python/check; }

ready_examples() { install_packages golang-go; }

stage_examples() {
    test -f "$build/Makefile" || configure_in "$build" --with-cuda
    .ci/examples "$build" "$work/examples"
}

ready_mpi() { install_packages openmpi-bin procps; }

stage_mpi() {
    test -f "$build/Makefile" || configure_in "$build" --with-mpi
    # The last line is the count of cases, in this script's own form.
    make --silent -C "$build" check-mpi | awk '{print} /^[0-9]+ passed in / {passed = $1}
        END {if (passed) print passed " passed, 0 failed, 0 skipped"}'
}
