#!/usr/bin/env bash
# A protected server on the Python SDK, which verifies the mock issuer's tokens with PyJWT.
source .ci/lib.sh
source .ci/sdks.sh

isolate resource-server
cp -r tests/interop/resource-server "$SCRATCH"
python_env sdk-python "${PYTHON_SDKS[@]}"
run_suites "$SCRATCH/resource-server" 12 --deny-skips --exclude-tag twin
run_twins "$SCRATCH/resource-server" 3
