#!/usr/bin/env bash
# `surface` between two releases of a published server calls no compatible change breaking, unless
# it says that it cannot tell.
source .ci/lib.sh

isolate surface-releases NOTION_TOKEN=made-up-key
mkdir "$SCRATCH/project"

# surface EXIT COMMAND [ARG]...: runs `surface` on the release that was put on PATH last.
surface() (
    status=0
    cd "$SCRATCH/project"
    mcp_test surface --quiet --reporter json --command "${@:2}" >"$SCRATCH/report.json" || status=$?
    ((status == $1))
)

# breaking_changes: prints those of the last report.
breaking_changes() {
    python3 -c '
import json, sys
findings = [f for f in json.load(sys.stdin)["findings"] if f["rule"] == "surface-breaking"]
print(*sorted("{subject}: {message}".format(**f) for f in findings), sep="\n")' <"$SCRATCH/report.json"
}

# This release does not pin zod, and lists empty schemas under zod 4.
npm_env filesystem-old @modelcontextprotocol/server-filesystem@2025.8.21 zod@3.25.76
surface 0 "mcp-server-filesystem ." --update
surface 0 "mcp-server-filesystem ." --deny-warnings
npm_env filesystem-new @modelcontextprotocol/server-filesystem@2026.8.31
surface 1 "mcp-server-filesystem ."
breaking_changes | diff - <(
    cat <<'EXPECTED'
read_multiple_files: the input `paths` had its `minItems` changed from none to 1
EXPECTED
)

npm_env notion-old @notionhq/notion-mcp-server@1.9.0
surface 0 notion-mcp-server --update
surface 0 notion-mcp-server --deny-warnings
npm_env notion-new @notionhq/notion-mcp-server@2.5.2
surface 1 notion-mcp-server
# A `parent` with both `page_id` and `database_id` was valid, and now fits two branches.
breaking_changes | diff - <(
    cat <<'EXPECTED'
API-create-a-database: the tool was removed
API-post-database-query: the tool was removed
API-post-page: cannot tell if this is compatible: the input `parent` has a changed `oneOf`, whose branches may overlap
API-post-search: the input `filter.value` can no longer be a string other than the enumerated values
API-update-a-database: the tool was removed
EXPECTED
)
