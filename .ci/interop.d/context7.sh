#!/usr/bin/env bash
# A published server on the TypeScript SDK 2. Its API is out of reach, so its tools return errors,
# and `init` writes only drafts for them.
source .ci/lib.sh
source .ci/sdks.sh

isolate context7 OTEL_SDK_DISABLED=true CONTEXT7_API_KEY=ctx7sk-made-up CONTEXT7_API_URL=http://127.0.0.1:8099
npm_env context7 @upstash/context7-mcp@4.7.1
# It has the fault of the SDK that sdk-typescript.sh describes.
first_runs 3 version-negotiation context7-mcp
