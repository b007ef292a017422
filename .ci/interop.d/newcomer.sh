#!/usr/bin/env bash
# The crate as it would be published, installed and used outside this checkout: on a fresh rmcp
# server with no file edited by hand, and in a folder with no Cargo.toml.
source .ci/lib.sh

box=$(mktemp -d)
trap 'rm -rf "$box"' EXIT
cargo package --quiet --locked --allow-dirty --no-verify --package cargo-mcp-test --target-dir "$box/package"
size=$(wc -c <"$box"/package/package/*.crate)
echo "the package has $size bytes, and the limit is 700000"
((size < 700000))
tar -xzf "$box"/package/package/*.crate -C "$box"
cargo install --quiet --debug --locked --path "$box"/cargo-mcp-test-* --root "$box" --target-dir "$TOOLS/installed"
PATH=$box/bin:$PATH

cargo new --quiet --vcs none "$box/greeter"
cp tests/interop/rmcp-1/src/main.rs "$box/greeter/src"
(
    cd "$box/greeter"
    cargo add --quiet rmcp@3.16 --features transport-io
    cargo add --quiet serde --features derive
    cargo add --quiet tokio --features macros,rt
    cargo build --quiet
    cargo mcp-test init
    cargo mcp-test
    cargo mcp-test check --deny-warnings
    cargo mcp-test fuzz --seed 1
    cargo mcp-test surface --update
    cargo mcp-test surface --deny-warnings
    cargo mcp-test call greet '{"name": "you"}' | grep -x 'Hello, you!'
)
count_passes "$box/greeter/target/mcp-test/junit.xml" 1

mkdir "$box/plain"
(cd "$box/plain" && cargo mcp-test init --command ../greeter/target/debug/greeter && cargo mcp-test)
count_passes "$box/plain/target/mcp-test/junit.xml" 2
