//! Lists the supported agent runtimes. None of them modifies the user's own settings.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{AgentRuntime, AgentTask, runtime::SERVER};
use crate::syntax::toml_writer;

/// The supported agent runtimes.
#[rustfmt::skip]
pub static RUNTIMES: [AgentRuntime; 5] = [
    AgentRuntime {
        name: "claude",
        args: &["-p", "{prompt}", "--mcp-config", "{folder}/mcp.json", "--strict-mcp-config", "--no-session-persistence"],
        server_args: &[],
        confined: Some(&[
            "--allowedTools", "mcp__{server}{bash-rules}", "--tools={bash}",
            "--permission-mode", "dontAsk", "--setting-sources=",
        ]),
        unconfined: &["--dangerously-skip-permissions"],
        limits_commands: true,
        env: &[],
        cwd: "{root}",
        files: |brief| vec![("mcp.json", server_list(brief))],
        answer: whole,
        troubles: &[],
    },
    AgentRuntime {
        name: "codex",
        args: &[
            "exec", "{prompt}", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config",
        ],
        server_args: &[
            "-c", "mcp_servers.{server}.command={relay-program}",
            "-c", "mcp_servers.{server}.args={relay-args}",
            "-c", "mcp_servers.{server}.required=true",
            "-c", "mcp_servers.{server}.default_tools_approval_mode='approve'",
        ],
        confined: Some(&["--sandbox", "read-only", "--disable", "shell_tool", "-c", "web_search='disabled'"]),
        unconfined: &["--dangerously-bypass-approvals-and-sandbox"],
        limits_commands: false,
        env: &[],
        cwd: "{root}",
        files: |_| Vec::new(),
        answer: whole,
        troubles: &[],
    },
    AgentRuntime {
        name: "gemini",
        args: &[
            "-p", "{prompt}",  "--include-directories", "{root}",
            "--allowed-mcp-server-names", "{server}", "--extensions", "none",
        ],
        server_args: &[],
        confined: Some(&["--approval-mode", "default", "--policy", "{folder}/policy.toml"]),
        unconfined: &["--approval-mode", "yolo"],
        limits_commands: true,
        env: &[("GEMINI_CLI_TRUST_WORKSPACE", "true")],
        // Gemini has no flag or variable for servers; it reads them from its working directory.
        cwd: "{folder}",
        files: |brief| vec![(".gemini/settings.json", server_list(brief)), ("policy.toml", gemini_policy(brief))],
        answer: whole,
        troubles: &[],
    },
    AgentRuntime {
        name: "opencode",
        args: &["run", "{prompt}", "--pure"],
        server_args: &[],
        confined: Some(&["--agent", "mcp-test"]),
        unconfined: &["--auto"],
        limits_commands: true,
        env: &[("OPENCODE_CONFIG", "{folder}/opencode.json")],
        cwd: "{root}",
        files: |brief| vec![("opencode.json", opencode_config(brief))],
        answer: whole,
        // OpenCode has been seen to hang without a terminal.
        troubles: &["timeout"],
    },
    AgentRuntime {
        name: "openhands",
        args: &["--headless", "--exit-without-confirmation", "-t", "{prompt}", "--json", "--override-with-envs"],
        server_args: &[],
        confined: None,
        unconfined: &[],
        limits_commands: false,
        env: &[("OPENHANDS_PERSISTENCE_DIR", "{folder}")],
        cwd: "{root}",
        files: |brief| [("mcp.json", server_list(brief))].into_iter().chain(openhands_settings(brief)).collect(),
        answer: openhands_answer,
        troubles: &["McpError: Connection closed"],
    },
];

fn server_list(AgentTask { relay, .. }: &AgentTask) -> String {
    let servers = relay.map(|relay| (SERVER, json!({ "command": relay[0], "args": relay[1..] })));
    json!({ "mcpServers": Value::from_iter(servers) }).to_string()
}

fn gemini_policy(brief: &AgentTask) -> String {
    let mut rules = vec![
        json!({ "toolName": "*", "decision": "deny", "priority": 998 }),
        json!({ "toolName": "*", "mcpName": SERVER, "decision": "allow", "priority": 999 }),
    ];
    rules.extend(brief.commands.iter().map(|command| {
        json!({ "toolName": "run_shell_command", "commandPrefix": command, "decision": "allow", "priority": 999 })
    }));
    toml_writer::file(&json!({ "rule": rules }))
}

/// Returns the OpenCode configuration. An agent's permissions override the user's, and the last
/// matching permission wins.
fn opencode_config(brief: &AgentTask) -> String {
    let mut permission = json!({ "*": "deny", format!("{SERVER}_*"): "allow" });
    for command in brief.commands {
        permission["bash"][format!("{command} *")] = "allow".into();
    }
    let servers = brief
        .relay
        .map(|relay| (SERVER, json!({ "type": "local", "command": relay })));
    let config = json!({
        "mcp": Value::from_iter(servers),
        "agent": { "mcp-test": { "mode": "primary", "permission": permission } },
    });
    config.to_string()
}

/// Returns a copy of the user's model settings. OpenHands reads its servers and its model from the
/// same directory, so the task's directory needs both.
fn openhands_settings(AgentTask { environment, .. }: &AgentTask) -> Option<(&'static str, String)> {
    const FILE: &str = "agent_settings.json";
    let usual = || Some(std::env::home_dir()?.join(".openhands"));
    let folder = environment
        .filled("OPENHANDS_PERSISTENCE_DIR")
        .map(PathBuf::from)
        .or_else(usual)?;
    Some((FILE, fs::read_to_string(folder.join(FILE)).ok()?))
}

fn whole(stdout: &str) -> String {
    stdout.trim().to_owned()
}

/// Extracts the final answer from OpenHands' output, which mixes one JSON event per line with other
/// text.
fn openhands_answer(stdout: &str) -> String {
    let events = Vec::from_iter(
        stdout
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok()),
    );
    let own = events.iter().filter(|event| event["source"].is_string());
    let mut said = own
        .clone()
        .filter(|event| event["source"] == "agent")
        .filter_map(|event| match &event["action"] {
            action if action["kind"] == "FinishAction" => action["message"].as_str(),
            _ => event["llm_message"]["content"][0]["text"].as_str(),
        });
    // The events repeat the prompt, which must not be mistaken for an answer.
    let fallback = if own.count() == 0 { stdout } else { "" };
    whole(said.next_back().unwrap_or(fallback))
}
