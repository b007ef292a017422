#!/usr/bin/env bash
# Real agent runtimes drive the warehouse server, against a scripted model.
source .ci/lib.sh

isolate agents
npm_env agents @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
cargo build --quiet --locked --package cargo-mcp-test
cargo build --quiet --locked --package warehouse-mcp
python=$(python3 -c 'import sys; print(sys.executable)')

mkdir -p "$SCRATCH"/{bin,home/.gemini}
cp -r tests/interop/agents "$SCRATCH/project"
ln -s "$REPOSITORY/target/debug/warehouse-mcp" "$TOOLS"/npm-agents/node_modules/.bin/{claude,codex,gemini,opencode} "$SCRATCH/bin"
for program in node sh bash; do
    ln -s "$(command -v "$program")" "$SCRATCH/bin"
done
echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}' >"$SCRATCH/home/.gemini/settings.json"

(cd "$SCRATCH/project" && isolated PATH="$SCRATCH/bin" \
    "$python" model.py 8099 "$MCP_TEST" --agent all --junit "$TOOLS/junit.xml" "$@")
count_passes "$TOOLS/junit.xml" 18
