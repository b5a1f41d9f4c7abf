# shellcheck shell=sh
# What scripts/demo, scripts/test and .ci/run share. They run from the top of the source tree.

# Autoconf refuses to build elsewhere while the source tree holds a build.
if test -f config.status; then build=.; else build=build; fi
# Libtool is a shell script that runs for every file, and sh starts it faster than the bash that
# configure prefers.
export MAKEFLAGS="${MAKEFLAGS:--j$(nproc)} SHELL=/bin/sh"
. tests/sample.sh

# Installs those of these Debian or Ubuntu packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. The build needs: $*" >&2
        return
    fi
    missing=
    for package; do
        dpkg-query --show --showformat='${Status}\n' "$package" 2>/dev/null |
            grep -q ' installed$' || missing="$missing $package"
    done
    test -n "$missing" || return 0
    echo "Installing$missing" >&2
    as_root=
    if test "$(id -u)" != 0; then
        as_root=sudo
        command -v sudo >/dev/null || { echo "That needs root or sudo." >&2; return 1; }
    fi
    # One dead source in the list must not stop an install from the others.
    test -n "${lists_updated:-}" || $as_root apt-get update -qq >&2 || true
    lists_updated=yes
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends --no-remove $missing >&2
}

# Installs what is missing of these requirements in the build folder's venv.
install_python_packages() {
    test -x "$build/venv/bin/pip" || python3 -m venv "$build/venv"
    "$build/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Both of these install their arguments too, since one call of apt is quicker than several.
install_build_tools() {
    install_packages autoconf automake gcc libc6-dev libcsv-dev libhwloc-dev libjansson-dev \
        libopenblas0-pthread libprotobuf-c-dev libssl-dev libtool libutf8proc-dev libxxhash-dev \
        libyaml-dev libzip-dev make opencl-c-headers pkg-config protobuf-c-compiler "$@"
    # Its several builds exclude one another, and any will do.
    pkg-config --exists libcurl || install_packages ca-certificates libcurl4-openssl-dev
    # A GPU's maker may have supplied its own loader.
    /sbin/ldconfig -p | grep -qF libOpenCL.so.1 || install_packages ocl-icd-libopencl1
}

install_test_tools() {
    install_build_tools check g++ libbz2-dev libonnx-testdata libudev-dev pocl-opencl-icd python3-venv "$@"
    install_packages oclgrind || echo "Going on without Oclgrind; its test will say so." >&2
    install_python_packages numpy onnx onnxruntime pytest safetensors scipy
}

# configure_in FOLDER [OPTION...]
configure_in() (
    source=$PWD
    mkdir -p "$1"
    cd "$1" || exit
    shift
    # A relative path keeps spaces in the tree's name away from make.
    "$(realpath --relative-to=. "$source")/configure" --quiet "$@"
)

# check_in FOLDER [MAKE-ARGUMENT...] runs the tests, lists the slow ones, and counts the cases.
check_in() (
    folder=$1
    shift
    status=0
    find "$folder/" -name '*.trs' -delete
    echo "Sample: TRIVET_TEST_SAMPLE=$TRIVET_TEST_SAMPLE"
    VERBOSE=1 make --no-print-directory -C "$folder" check "$@" || status=$?
    # A log is born when its test starts, and last written when it ends.
    find "$folder/" -name '*.trs' | sed 's/trs$/log/' | xargs -r -d '\n' stat -c '%W %Y %n' |
        awk '$1 && $2 - $1 >= 5 {sub(/.*\/tests\//, "", $3); printf "%5d s  %s\n", $2 - $1, $3}' | sort -rn
    find "$folder/" -name '*.trs' | awk -v status="$status" -f tests/count.awk
    exit "$status"
)
