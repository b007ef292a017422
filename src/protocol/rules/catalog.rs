//! Lists every rule with its id, level and advice.

use std::fmt;

/// The severity of a violation. An error violates a MUST of the specification, while a warning is
/// allowed but causes problems for real clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Warning,
    Error,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

macro_rules! rules {
    ($($name:ident, $id:literal, $level:ident, $advice:literal;)*) => {
        /// A requirement or recommendation for a server or a suite.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($name,)*
        }

        impl Rule {
            pub const ALL: [Self; [$($id),*].len()] = [$(Self::$name),*];

            /// Returns the stable name that reports show and `allow` accepts.
            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$name => $id,)*
                }
            }

            /// Returns the default level. A violation may be less severe under an older revision.
            pub fn level(self) -> Level {
                match self {
                    $(Self::$name => Level::$level,)*
                }
            }

            /// Returns help text that says who is affected and how to fix the problem.
            pub fn advice(self) -> &'static str {
                match self {
                    $(Self::$name => $advice,)*
                }
            }
        }
    };
}

rules! {
    StdoutNoise, "stdout-noise", Error,
    "Clients read every line of stdout as one MCP message, so they drop the connection or wait \
     for a reply that they cannot parse. Log to stderr: `eprintln!`, or \
     `tracing_subscriber::fmt().with_writer(std::io::stderr)`.";

    BadEnvelope, "bad-envelope", Error,
    "Clients discard a message that is not JSON-RPC 2.0, and the call hangs. Send UTF-8 with \
     `\"jsonrpc\": \"2.0\"` and exactly one of `result` and `error`; an error has an integer \
     `code` and a string `message`. rmcp's transports do this for you.";

    StrayResponse, "stray-response", Error,
    "Strict clients close the connection on a reply that they cannot match to a request. Answer \
     each request once, with its id unchanged, and never answer a notification.";

    BadResult, "bad-result", Error,
    "Clients that validate results, as the official SDKs do, reject the whole answer. Send every \
     field that the method and revision require; with rmcp, build results with constructors \
     such as `CallToolResult::success`.";

    CacheHints, "cache-hints", Error,
    "Under 2026-07-28 clients reject a list or read without `ttlMs` and `cacheScope`; Claude \
     Code then shows no tools. Set both on each such result (rmcp: `with_ttl_ms` and \
     `with_cache_scope`), or do not claim this revision.";

    ServerCrash, "server-crash", Error,
    "Every call in flight is lost, and most clients do not start the server again. Look for the \
     cause in its stderr, and return an error (rmcp: `ErrorData`) where it panics or exits.";

    OutputSchema, "output-schema", Error,
    "Clients check `structuredContent` against the tool's `outputSchema`, and fail the call. \
     Return a value that fits, or drop the schema; with rmcp, return `Json<T>` so that both \
     come from one type.";

    CursorLoop, "cursor-loop", Warning,
    "A client that follows `nextCursor` never reaches the end of the list. Honour the request's \
     `cursor`, and leave `nextCursor` out of the last page (rmcp: `next_cursor: None`).";

    BadProgress, "bad-progress", Error,
    "Clients report progress that they cannot place as a protocol error. Use the request's own \
     `_meta.progressToken`, raise `progress` each time, and stop before the reply (rmcp: await \
     each `notify_progress` before returning).";

    UndeclaredRequest, "undeclared-request", Error,
    "A client refuses what it did not offer, so the call fails or hangs. Check the client's \
     capabilities first (rmcp: `peer.peer_info()`); under 2026-07-28, ask with an \
     `input_required` result instead of a request.";

    NoExit, "no-exit", Warning,
    "Clients close stdin to stop a server, so its processes pile up on the user's machine. Exit \
     at the end of stdin and stop any children (rmcp: return from `main` after \
     `service.waiting().await`).";

    ServerHang, "server-hang", Error,
    "Clients send requests without waiting for earlier ones. Look for a lock that is held across \
     an `await`, or taken in two orders. To test the server one call at a time, set \
     `parallel = false`.";

    LateAnswer, "late-answer", Warning,
    "The first call may be slow by itself, as with a cold cache, or overlapping calls may slow each \
     other down. Raise the `timeout`, warm the server in `before-all`, or set `parallel = false`.";

    StateLost, "state-lost", Warning,
    "The case may have passed only because what earlier cases wrote is gone. Fix what ended the \
     server, or move the writes that the case needs into its own steps or `before-all`.";

    SchemaUnchecked, "schema-unchecked", Warning,
    "Clients that cannot compile a schema skip it or drop the tool. Use JSON Schema 2020-12, or \
     name draft-07 in `$schema`, and refer to no other document.";

    UnusedAnswer, "unused-answer", Warning,
    "The step passes whether or not the server asks. Make the server ask, or remove the `answer`.";

    WeakExpectation, "weak-expectation", Warning,
    "The expectation holds without having examined what it names. Check its spelling against the \
     answer.";

    UnmatchedFilter, "unmatched-filter", Warning,
    "The cases that it was meant to select or leave out are not affected. Check its spelling.";

    BrokenLink, "broken-link", Warning,
    "Any suites or profiles that the link led to are not run. Repair or remove it.";

    DotenvLiteral, "dotenv-literal", Warning,
    "Other programs that load `.env` expand variables and escapes, and this one does not. Write \
     the final value, or put it in single quotes if it is meant literally.";

    OrdinarySecret, "ordinary-secret", Warning,
    "Masking a plain word would change other text, and the file would not match on a machine \
     with another secret. Use a less ordinary value, or list its name under `secrets` to mask it \
     anyway.";

    SchemaInvalid, "schema-invalid", Error,
    "Clients that compile a tool's schema drop the tool, or every tool of the server. Let \
     schemars derive the whole schema from one type; a schema that is cut out of another needs \
     its `$defs` too.";

    SchemaRoot, "schema-root", Error,
    "Clients that validate the list, as the TypeScript SDK does, then show no tools at all. Put \
     `\"type\": \"object\"` at the root: take `Parameters<T>` and return `Json<T>` where `T` is a \
     struct with named fields.";

    SchemaHeader, "schema-header", Error,
        "HTTP clients of 2026-07-28 must drop such a tool. Give `x-mcp-header` a header name of its \
         own, on a string, integer or boolean that is not behind a `$ref` (schemars: \
         `#[schemars(inline)]` on a nested struct).";
    CapabilityUndeclared, "capability-undeclared", Error,
        "Clients do not ask for what is not declared, and so show no tools. Declare it (rmcp: \
         `ServerCapabilities::builder().enable_tools()` in `get_info`).";
    CapabilityUnserved, "capability-unserved", Error,
    "Clients call what a server declares as soon as they connect, and some give up on the \
     error. Answer the method, if only with an empty list, or leave the capability out (rmcp: \
     `ServerCapabilities::builder()`).";

    VersionNegotiation, "version-negotiation", Error,
    "A client goes on in a revision that the server does not speak, or cannot connect at all. \
     Answer an unknown version with one that is served, and claim no other.";

    UnknownMethod, "unknown-method", Error,
    "Clients try optional and newer methods, and rely on the refusal. Answer every unknown \
     request with error -32601, and keep running.";

    DiesOnDiscover, "dies-on-discover", Warning,
    "Clients of 2026-07-28 open with `server/discover`, so they lose the server before they can \
     fall back to `initialize`. Answer it, if only with error -32601: move to rmcp 3.";

    SchemaBoolean, "schema-boolean", Warning,
    "Claude Code has dropped every tool of a server for a bare `true`, which schemars writes \
     for `serde_json::Value`. Give the field a concrete type, such as \
     `BTreeMap<String, Value>` for any object.";

    SchemaNullable, "schema-nullable", Warning,
    "Gemini and Cursor reject or misread the nullable type that schemars writes for `Option<T>`. \
     Mark the field `#[serde(default, skip_serializing_if = \"Option::is_none\")]` and \
     `#[schemars(with = \"T\")]`.";

    SchemaRootUnion, "schema-root-union", Warning,
    "Anthropic's API refuses every request that offers such a tool. Move the enum into a field \
     of a struct, without `#[serde(flatten)]`.";

    SchemaFormat, "schema-format", Warning,
    "Clients built on Ajv warn of a format that they do not know, or refuse the schema. schemars \
     writes one for each integer and float type; drop them with this on the struct: \
     `#[schemars(transform = RecursiveTransform(|s: &mut Schema| drop(s.remove(\"format\"))))]`.";

    ToolName, "tool-name", Warning,
    "Model APIs refuse every request that offers such a tool. Use 1 to 64 of `A-Z a-z 0-9 _ -`, \
     and each name once (rmcp: `#[tool(name = \"…\")]`).";

    NoTools, "no-tools", Warning,
    "Clients connect and offer nothing. With rmcp, put `#[tool_handler]` on the \
     `impl ServerHandler`; or leave the `tools` capability out.";

    NoDescription, "no-description", Warning,
    "A model chooses tools by their descriptions, and some model APIs require one. With rmcp, \
     give the function a doc comment, or `#[tool(description = \"…\")]`.";

    FuzzCrash, "fuzz-crash", Error,
        "A model will send such arguments sooner or later, and lose the call or the server. Check \
         them and return a tool error; in Rust, look for slices by byte, unchecked arithmetic and \
         `unwrap`.";
    FuzzHang, "fuzz-hang", Error,
        "The client waits until its own timeout. Put a limit on the work that an argument can ask \
         for, and state it in the schema (schemars: `#[schemars(range(max = …))]`).";
    FuzzRefused, "fuzz-refused", Warning,
    "No call got past the tool's first check, so its code was not tested. Give the server a \
     backend, or state in the schema which arguments it accepts.";

    SkillFrontMatter, "skill-front-matter", Error,
    "Agents pass over a skill whose front matter they cannot read. Open SKILL.md with YAML \
     between two `---` lines, and quote a value that holds `: `.";

    SkillName, "skill-name", Error,
    "Agents refuse the skill, or list it under another name. Use 1 to 64 lowercase letters, \
     digits and single hyphens, the same as the folder's name.";

    SkillDescription, "skill-description", Error,
    "Agents choose a skill by its description, and refuse one without. Say in 1 to 1,024 \
     characters what it does and when to use it.";

    PluginManifest, "plugin-manifest", Error,
    "Cursor loads the plugin without the missing part, or not at all. Give paths from the \
     folder that holds `.cursor-plugin/`, and keep them inside it.";

    SkillCopy, "skill-copy", Error,
    "The plugin's users get another skill than the one that is maintained. Copy the source over \
     it, or point the manifest at the source.";

    SkillCache, "skill-cache", Warning,
    "An agent on this machine reads its own copy, and not what the repository says. Install the \
     skill again, or remove the copy.";

    SurfaceBreaking, "surface-breaking", Error,
    "Callers written against the recorded surface may stop working. Undo the change, or accept it \
     with `cargo mcp-test surface --update`.";

    SurfaceChanged, "surface-changed", Warning,
    "Callers keep working, but the recorded surface is out of date. Record it with \
     `cargo mcp-test surface --update`.";
}

impl Rule {
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|rule| rule.id() == id)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}
