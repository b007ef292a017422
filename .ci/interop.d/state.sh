#!/usr/bin/env bash
# Two servers that keep state in files, and a value carried from one to the other.
source .ci/lib.sh

isolate state
cp -r tests/interop/state "$SCRATCH"
npm_env state @modelcontextprotocol/server-{filesystem,memory}@2026.8.31
run_suites "$SCRATCH/state" 7 --deny-skips
mcp_test check --root "$SCRATCH/state"
