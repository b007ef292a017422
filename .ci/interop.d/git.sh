#!/usr/bin/env bash
# The last of the reference servers.
source .ci/lib.sh

isolate git
python_env git mcp-server-git==2026.10.19
mcp_test check --root "$SCRATCH" --command mcp-server-git
