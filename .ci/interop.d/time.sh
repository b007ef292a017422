#!/usr/bin/env bash
# A Python server that starts slowly and speaks both eras.
source .ci/lib.sh

isolate time
cp -r tests/interop/time "$SCRATCH"
python_env time mcp-server-time==2026.10.19
run_suites "$SCRATCH/time" 15 --deny-skips
mcp_test check --root "$SCRATCH/time"
