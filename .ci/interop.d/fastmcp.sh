#!/usr/bin/env bash
# Tasks, subscriptions and cancellation on FastMCP, in both eras, on stdio and over HTTP.
source .ci/lib.sh
source .ci/sdks.sh

isolate fastmcp FASTMCP_CHECK_FOR_UPDATES=off FASTMCP_TELEMETRY_MODE=off
cp -r tests/interop/fastmcp "$SCRATCH"
python_env sdk-python "${PYTHON_SDKS[@]}"
run_suites "$SCRATCH/fastmcp" 18 --deny-skips --exclude-tag twin
run_twins "$SCRATCH/fastmcp" 16
