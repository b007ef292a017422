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
    "Clients read every line of stdout as one MCP message, so they drop the connection or wait for \
     a reply that they cannot parse. Log to stderr: `eprintln!`, or \
     `tracing_subscriber::fmt().with_writer(std::io::stderr)`.";

    BadEnvelope, "bad-envelope", Error,
    "Clients discard a message that is not JSON-RPC 2.0, and the call hangs. Send UTF-8 with \
     `\"jsonrpc\": \"2.0\"` and exactly one of `result` and `error`; an error has an integer \
     `code` and a string `message`. rmcp's transports do this for you.";

    StrayResponse, "stray-response", Error,
    "Strict clients close the connection on a reply that they cannot match to a request. Respond \
     to each request once, with its id unchanged, and never respond to a notification.";

    BadResult, "bad-result", Error,
    "Clients that validate results, as the official SDKs do, reject the whole response. Send every \
     field that the method and revision require; with rmcp, build results with constructors such \
     as `CallToolResult::success`.";

    CacheHints, "cache-hints", Error,
    "Under 2026-07-28 clients reject a list or read without `ttlMs` and `cacheScope`; Claude Code \
     then shows no tools. Set both on each such result (rmcp: `with_ttl_ms` and \
     `with_cache_scope`), or do not claim this revision.";

    ServerCrash, "server-crash", Error,
    "Every call in flight is lost, and most clients do not restart the server. Look for the cause \
     in its stderr, and return an error (rmcp: `ErrorData`) instead of panicking or exiting.";

    OutputSchema, "output-schema", Error,
    "Clients check `structuredContent` against the tool's `outputSchema`, and fail the call. \
     Return a value that matches, or remove the schema; with rmcp, return `Json<T>` so that both \
     come from one type.";

    CursorLoop, "cursor-loop", Warning,
    "A client that follows `nextCursor` never reaches the end of the list. Honour the request's \
     `cursor`, and leave `nextCursor` out of the last page (rmcp: `next_cursor: None`).";

    BadProgress, "bad-progress", Error,
    "Clients report a protocol error for progress that they cannot match to a request. Use the \
     request's own `_meta.progressToken`, increase `progress` each time, and stop before the reply \
     (rmcp: await each `notify_progress` before returning).";

    UndeclaredRequest, "undeclared-request", Error,
    "A client rejects requests for capabilities that it did not declare, so the call fails or \
     hangs. Check the client's capabilities first (rmcp: `peer.peer_info()`); under 2026-07-28, \
     ask with an `input_required` result instead of a request.";

    NoExit, "no-exit", Warning,
    "Clients close stdin to stop a server, so a server that keeps running leaves processes behind \
     on the user's machine. Exit at the end of stdin and stop any children (rmcp: return from \
     `main` after `service.waiting().await`).";

    ServerHang, "server-hang", Error,
    "Clients send requests without waiting for earlier ones. Look for a lock that is held across \
     an `await`, or taken in two orders. To test the server one call at a time, set \
     `parallel = false`.";

    LateAnswer, "late-answer", Warning,
    "The first call may be slow by itself, as with a cold cache, or overlapping calls may slow \
     each other down. Increase the `timeout`, warm up the server in `before-all`, or set \
     `parallel = false`.";

    StateLost, "state-lost", Warning,
    "The case may have passed only because the state that earlier cases wrote was lost. Fix \
     whatever stopped the server, or move the writes that the case needs into its own steps or \
     `before-all`.";

    SchemaUnchecked, "schema-unchecked", Warning,
    "Clients that cannot compile a schema skip it or drop the tool. Use JSON Schema 2020-12, or \
     declare draft-07 in `$schema`, and do not refer to other documents.";

    UnusedAnswer, "unused-answer", Warning,
    "The step passes whether or not the server asks. Make the server ask, or remove the `answer`.";

    UnmatchedRequest, "unmatched-request", Error,
    "The mock answered with status 501, so the server did not get what the real API would have \
     sent. Add a route for the request, or record it with `--record`.";

    PartialRecording, "partial-recording", Warning,
    "The other cases were recorded with the earlier response, and may now fail. Record the whole \
     suite.";

    UnusedRedact, "unused-redact", Warning,
    "The value that the path was meant to hide is still in the recording. Check its spelling \
     against the file.";

    UnusedFollow, "unused-follow", Warning,
    "The step checks only the first page. Check the spelling of `follow.cursor` against the \
     response, or make the answer longer than one page.";

    WeakExpectation, "weak-expectation", Warning,
    "The expectation passes without checking the value that it refers to. Check its spelling \
     against the response.";

    UnmatchedFilter, "unmatched-filter", Warning,
    "The filter has no effect on the cases that it was meant to select or exclude. Check its \
     spelling.";

    BrokenLink, "broken-link", Warning,
    "Any suites or profiles behind the link are not run. Fix or remove the link.";

    DotenvLiteral, "dotenv-literal", Warning,
    "Other programs that load `.env` expand variables and escapes, but this one does not. Write \
     the final value, or put it in single quotes if it is meant literally.";

    OrdinarySecret, "ordinary-secret", Warning,
    "Masking a plain word would change other text, and the file would not match on a machine with \
     another secret. Use a less ordinary value, or list its name under `secrets` to mask it \
     anyway.";

    SchemaInvalid, "schema-invalid", Error,
    "Clients that compile a tool's schema drop the tool, or every tool of the server. Let schemars \
     derive the whole schema from one type; a schema that is extracted from another needs its \
     `$defs` too.";

    SchemaRoot, "schema-root", Error,
    "Clients that validate the list, as the TypeScript SDK does, show no tools at all. Put \
     `\"type\": \"object\"` at the root: take `Parameters<T>` and return `Json<T>` where `T` is a \
     struct with named fields.";

    SchemaHeader, "schema-header", Error,
    "HTTP clients of 2026-07-28 must drop such a tool. Give `x-mcp-header` a unique header name, \
     on a string, integer or boolean that is not behind a `$ref` (schemars: `#[schemars(inline)]` \
     on a nested struct).";

    CapabilityUndeclared, "capability-undeclared", Error,
    "Clients do not use undeclared capabilities, so they show no tools. Declare the capability \
     (rmcp: `ServerCapabilities::builder().enable_tools()` in `get_info`).";

    CapabilityUnserved, "capability-unserved", Error,
    "Clients use a declared capability as soon as they connect, and some give up after an error. \
     Implement the method, even if it returns an empty list, or remove the capability (rmcp: \
     `ServerCapabilities::builder()`).";

    VersionNegotiation, "version-negotiation", Error,
    "A client continues with a revision that the server does not support, or cannot connect at \
     all. Respond to an unknown version with a supported one, and never claim an unsupported one.";

    UnknownMethod, "unknown-method", Error,
    "Clients try optional and newer methods, and rely on an error if they are unsupported. Respond \
     to every unknown request with error -32601, and keep running.";

    DiesOnDiscover, "dies-on-discover", Warning,
    "Clients of 2026-07-28 open with `server/discover`, so they lose the server before they can \
     fall back to `initialize`. Respond to it, even if only with error -32601 (rmcp: upgrade to \
     version 3).";

    SchemaBoolean, "schema-boolean", Warning,
    "Claude Code has dropped every tool of a server for a bare `true`, which schemars writes for \
     `serde_json::Value`. Give the field a concrete type, such as `BTreeMap<String, Value>` for \
     any object.";

    SchemaNullable, "schema-nullable", Warning,
    "Gemini and Cursor reject or misread the nullable type that schemars writes for `Option<T>`. \
     Mark the field `#[serde(default, skip_serializing_if = \"Option::is_none\")]` and \
     `#[schemars(with = \"T\")]`.";

    SchemaRootUnion, "schema-root-union", Warning,
    "Anthropic's API rejects every request that offers such a tool. Move the enum into a field of \
     a struct, without `#[serde(flatten)]`.";

    SchemaFormat, "schema-format", Warning,
    "Clients built on Ajv warn about unknown formats, or reject the schema. schemars writes one \
     for each integer and float type; remove them with this attribute on the struct: \
     `#[schemars(transform = RecursiveTransform(|s: &mut Schema| drop(s.remove(\"format\"))))]`.";

    ToolName, "tool-name", Warning,
    "Model APIs reject every request that offers such a tool. Use 1 to 64 of `A-Z a-z 0-9 _ -`, \
     and make each name unique (rmcp: `#[tool(name = \"…\")]`).";

    NoTools, "no-tools", Warning,
    "Clients connect but have no tools to offer. With rmcp, put `#[tool_handler]` on the \
     `impl ServerHandler`, or remove the `tools` capability.";

    NoDescription, "no-description", Warning,
    "A model chooses tools by their descriptions, and some model APIs require one. With rmcp, give \
     the function a doc comment, or `#[tool(description = \"…\")]`.";

    FuzzCrash, "fuzz-crash", Error,
    "A model will send such arguments sooner or later, and the call or the server will fail. \
     Validate them and return a tool error; in Rust, look for string slicing by byte index, \
     unchecked arithmetic and `unwrap`.";

    FuzzHang, "fuzz-hang", Error,
    "The client waits until its own timeout. Limit the work that an argument can request, and \
     state the limit in the schema (schemars: `#[schemars(range(max = …))]`).";

    FuzzRefused, "fuzz-refused", Warning,
    "No call got past the tool's first check, so its code was not tested. Give the server a \
     backend, or state in the schema which arguments it accepts.";

    SkillFrontMatter, "skill-front-matter", Error,
    "Agents ignore a skill whose front matter they cannot parse. Start SKILL.md with YAML between \
     two `---` lines, and quote a value that contains `: `.";

    SkillName, "skill-name", Error,
    "Agents reject the skill, or list it under another name. Use 1 to 64 lowercase letters, digits \
     and single hyphens, matching the directory name.";

    SkillDescription, "skill-description", Error,
    "Agents choose a skill by its description, and reject a skill without one. Say in 1 to 1,024 \
     characters what it does and when to use it.";

    PluginManifest, "plugin-manifest", Error,
    "Cursor loads the plugin without the missing part, or not at all. Write paths relative to the \
     directory that contains `.cursor-plugin/`, and keep them inside it.";

    SkillCopy, "skill-copy", Error,
    "The plugin's users get a skill that differs from the maintained source. Overwrite the copy \
     with the source, or point the manifest at the source.";

    SkillCache, "skill-cache", Warning,
    "An agent on this machine reads its own copy instead of the one in the repository. Reinstall \
     the skill, or remove the copy.";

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
