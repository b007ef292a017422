#!/usr/bin/env bash
# Small servers on the Python SDK and on FastMCP.
source .ci/lib.sh
source .ci/sdks.sh

isolate sdk-python FASTMCP_CHECK_FOR_UPDATES=off FASTMCP_TELEMETRY_MODE=off
python_env sdk-python "${PYTHON_SDKS[@]}"
first_runs 5 "" python "$REPOSITORY/tests/interop/sdk-python/on_mcp.py"
first_runs 5 "" python "$REPOSITORY/tests/interop/sdk-python/on_fastmcp.py"
