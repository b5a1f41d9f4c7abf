#!/bin/sh
# Runs pytest for `make check`, from the build folder's venv if it has one.
set -eu
. "$TRIVET_SOURCE/tests/skip.sh"

python=$TRIVET_BUILD/venv/bin/python
test -x "$python" || python=python3
python=${TRIVET_TEST_PYTHON:-$python}
# Looking for them is much quicker than importing them.
"$python" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' \
    numpy onnx onnxruntime pytest safetensors ||
    skip_for_lack_of "Python with the packages that scripts/test installs"
exec "$python" -B -m pytest -q -rs -p no:cacheprovider "$@"
