//! A project in a temporary folder, and what came of running the binary in it.

mod processes;
mod project;
mod run;

pub use processes::{Listening, signal, wait_until};
pub use project::{FAULTY, Project, build};
pub use run::Run;

/// A case that passes on a faulty server with no faults.
pub const ECHO: &str = r#"
[[case]]
name = "echoes"
tool = "echo"
args = { text = "hi" }
expect.text = "hi"
"#;

/// A `[[case]]` table whose further keys are the lines of `body`, or its parts between `;`.
pub fn case(name: &str, body: &str) -> String {
    format!(
        "[[case]]\nname = {}\n{}\n",
        serde_json::Value::from(name),
        body.replace("; ", "\n")
    )
}

/// Cases named `1`, `2` and so on, each written as for [`case`].
pub fn cases(bodies: &[&str]) -> String {
    (1..)
        .zip(bodies)
        .map(|(number, body)| case(&format!("{number}"), body))
        .collect()
}

/// For a test in which a timeout must expire, but not before the server has answered other requests
/// or misbehaved. It is far longer than that takes on a busy machine. Where the server has nothing
/// to do in time, a short timeout will do.
pub const GENEROUS_TIMEOUT: &str = "3s";

/// A `run` action that ends once the shell command `condition` succeeds.
pub fn run_until(condition: &str) -> String {
    let script = format!("until {condition}\ndo sleep 0.01\ndone");
    format!("run = {}", serde_json::json!(["sh", "-c", script]))
}

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A profile that has the server `faulty` started on a port.
pub const OVER_HTTP: &str = r#"
[[server]]
name = "faulty"
extra-args = ["--http", "${port}"]
url = "http://127.0.0.1:${port}/mcp"
"#;

/// The same project twice: on stdio, and on loopback HTTP.
pub fn on_both_transports(flags: &[&str], suite: &str) -> [Project; 2] {
    let projects = [(); 2].map(|()| Project::with_suite(flags, suite));
    projects[1].write("profiles/default.toml", OVER_HTTP);
    projects
}
