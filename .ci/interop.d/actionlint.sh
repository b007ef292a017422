#!/usr/bin/env bash
# The GitHub recipe in the docs is a valid workflow.
source .ci/lib.sh

PATH=$PATH:$TOOLS/actionlint/bin
if ! command -v actionlint >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        skip actionlint "neither actionlint nor micromamba is installed"
        exit
    fi
    micromamba create --quiet --yes --prefix "$TOOLS/actionlint" --channel conda-forge actionlint
fi
sed -n '/^# .github\/workflows/,/^```/p' docs/ci.md | sed '$d' >"$TOOLS/workflow.yml"
grep -q "cargo mcp-test" "$TOOLS/workflow.yml"
actionlint "$TOOLS/workflow.yml"
echo "actionlint accepts the recipe"
