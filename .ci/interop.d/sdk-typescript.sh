#!/usr/bin/env bash
# Small servers on the TypeScript SDK: version 2 speaks both eras, and version 1 the older one.
source .ci/lib.sh
source .ci/sdks.sh

isolate sdk-typescript
compile_typescript_servers
first_runs 5 "" node "$TYPESCRIPT_SERVERS/v1.js"
# A real fault of the SDK: once `serveStdio` has served a request, it no longer checks the version of
# the later ones. The specification says that each request with an unknown version MUST be refused.
first_runs 5 version-negotiation node "$TYPESCRIPT_SERVERS/v2.js"
