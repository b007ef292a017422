//! Suite and profile files as JSON Schema, for editors. It is draft-07, which they all read.

mod shapes;

use serde_json::{Value, json};

use self::shapes::*;
use super::{Hook, action::ACTIONS};
use crate::{
    agents::RUNTIMES,
    expect::schema_definitions,
    protocol::{ListKind, Revision, rules::Rule},
};

pub fn of_suite() -> Value {
    let steps = || array(reference("step"));
    let locks = keys([(
        "locks",
        names(),
        "Cells that share one of these names never overlap.",
    )]);
    let mut file = keys([
        (
            "suite",
            table([options(), locks]),
            "What holds for every case of the file.",
        ),
        ("vars", object(), "Values for `${name}`."),
        (
            "server",
            array(named(table([server()]))),
            "Servers. Their names are workspace-wide.",
        ),
        ("case", array(case()), "The test cases."),
    ]);
    for hook in Hook::ALL {
        let when = match hook {
            Hook::Setup => "`run` or `write` steps, before the servers start.",
            Hook::BeforeAll => "Steps that run once for each server process, before its cases.",
            Hook::BeforeEach => "Steps that run before each case.",
            Hook::AfterEach => "Steps that run after each case, whatever happened.",
            Hook::AfterAll => "Steps that run before the servers stop, whatever happened.",
            Hook::Teardown => "`run` or `write` steps, after the servers stop.",
        };
        file.extend(keys([(hook.key(), steps(), when)]));
    }
    let mut step = table([action(), step(), placement()]);
    step["oneOf"] = one_key_of(actions());
    let mut schema = document("A cargo-mcp-test suite", file);
    schema["definitions"] = schema_definitions().into();
    schema["definitions"]["step"] = step;
    schema
}

#[rustfmt::skip]
pub fn of_profile() -> Value {
    document("A cargo-mcp-test profile", keys([
        ("description", string(), "What the profile is for."),
        ("inherits", names(), "The profiles that this one starts from."),
        ("tags", names(), "Run only the cases with one of these tags."),
        ("exclude-tags", names(), "Leave out the cases with one of these tags."),
        ("require-env", names(), "Variables without which every case is skipped."),
        ("missing-tool", missing_tool(), "What becomes of a case whose tool the server does not list."),
        ("env", environment(), "Variables for every server and command."),
        ("vars", object(), "Values for `${name}`. They beat a suite's."),
        ("server", array(named(table([server(), overlay()]))), "Changes to the servers of these names."),
    ]))
}

fn case() -> Value {
    let mut case = named(table([case_keys(), options(), action(), step()]));
    case["oneOf"] = one_key_of(actions().chain(["step"]));
    case
}

#[rustfmt::skip]
fn case_keys() -> Keys {
    keys([
        ("name", string(), "Unique in its file."),
        ("each", array(object()), "Repeats the case once a row, with the row's keys as variables."),
        ("step", array(reference("step")), "Steps that run in order, and stop at the first that fails."),
    ])
}

#[rustfmt::skip]
fn options() -> Keys {
    let flag_or_reason = || json!({ "type": ["boolean", "string"] });
    keys([
        ("server", names(), "The servers to run against: names or globs."),
        ("profiles", names(), "Run only under these profiles: names or globs."),
        ("exclude-profiles", names(), "Do not run under these profiles: names or globs."),
        ("tags", names(), "For `--tag`, `--exclude-tag` and profiles."),
        ("description", string(), "What is being tested."),
        ("timeout", duration(), "How long each step may take."),
        ("require-env", names(), "Variables without which it is skipped."),
        ("retries", json!({ "type": "integer", "minimum": 0 }), "Further tries after a failure."),
        ("skip", flag_or_reason(), "`true`, or the reason."),
        ("xfail", json!({ "anyOf": [string(), { "const": false }] }), "A known bug: a failure is a skip, and a pass fails."),
        ("only", boolean(), "Run just these. An error when CI is set."),
        ("parallel", boolean(), "Whether cases overlap. By default, those that only read do."),
        ("isolated", boolean(), "Give each case a server process and a `${tmp}` of its own."),
        ("missing-tool", missing_tool(), "What happens if the server does not list the tool."),
        ("verdict", json!({ "enum": ["protocol", "keywords", "envelope"] }), "What counts as an error answer."),
    ])
}

#[rustfmt::skip]
fn action() -> Keys {
    keys([
        ("tool", string(), "Call this tool."),
        ("resource", string(), "Read the resource at this URI."),
        ("prompt", string(), "Get this prompt."),
        ("list", json!({ "enum": ListKind::ALL.map(ListKind::name) }), "Fetch every page of this list."),
        ("request", string(), "Send a request with this method."),
        ("write", string(), "Write a file under `${tmp}`."),
        ("run", json!({ "type": ["array", "string"] }), "Run a program, without a shell."),
        ("agent", one_or_many(json!({ "enum": RUNTIMES.each_ref().map(|runtime| runtime.name) })), "Give these agents a task."),
        ("task", string(), "What the agent is to do."),
        ("skill", string(), "A skill file for the agent to follow."),
        ("allow-commands", names(), "The first words of the commands that the agent may run."),
        ("skip-permissions", boolean(), "Let the agent do anything."),
        ("skip-on", names(), "`timeout`, and regexes for the agent's output, that make the case a skip."),
        ("args", arguments(), "The arguments of a tool or prompt: a table, or a string of JSON."),
        ("params", arguments(), "The parameters of a request."),
        ("content", json!({}), "What to write."),
        ("env", environment(), "Variables for the program."),
        ("cwd", string(), "The program's folder, from the root."),
        ("stdin", string(), "The program's input."),
    ])
}

#[rustfmt::skip]
fn step() -> Keys {
    let elicitation = table([keys([
        ("action", json!({ "type": "string", "examples": ["accept", "decline", "cancel"] }), "What the user did."),
        ("content", json!({}), "The filled-in form."),
    ])]);
    let answer = table([keys([
        ("elicitation", elicitation, "The reply to a question for the user."),
        ("sampling", string(), "The reply to a request for a model's text."),
    ])]);
    let change = table([keys([
        ("args", arguments(), "Merged into the step's."),
        ("expect", reference("expect"), "Replaces the step's."),
    ])]);
    keys([
        ("expect", reference("expect"), "What the answer must be like."),
        ("capture", reference("capture"), "Values of the answer, as variables for later steps."),
        ("eventually", duration(), "Repeat the step this long, while an expectation is unmet."),
        ("answer", answer, "What to reply if the server asks back."),
        ("profile", map_of(change), "Changes under the named profiles and their heirs."),
    ])
}

#[rustfmt::skip]
fn placement() -> Keys {
    keys([
        ("server", string(), "The server for this step."),
        ("timeout", duration(), "How long this step may take."),
    ])
}

#[rustfmt::skip]
fn server() -> Keys {
    let protocols = Vec::from_iter(["auto"].into_iter().chain(Revision::ALL.map(Revision::as_str)));
    keys([
        ("name", string(), "How suites and profiles refer to it."),
        ("package", string(), "The package of the workspace to build and run."),
        ("bin", string(), "Which binary of the package."),
        ("example", string(), "Which example of the package."),
        ("features", names(), "Cargo features to build with."),
        ("default-features", boolean(), "Whether to build with the default features."),
        ("command", string(), "The program to run."),
        ("url", string(), "Where it speaks Streamable HTTP. `${port}` is a free port."),
        ("headers", map_of(scalar()), "HTTP headers."),
        ("args", array(scalar()), "The program's arguments."),
        ("env", environment(), "Added to the inherited environment. `false` removes a variable."),
        ("cwd", string(), "The program's folder, from the root."),
        ("protocol", json!({ "enum": protocols }), "The revision to speak."),
        ("timeout", duration(), "How long a request may take. 10s by default."),
        ("startup-timeout", duration(), "How long it may take to become ready. 30s by default."),
        ("shutdown-timeout", duration(), "How long it may take to exit. 10s by default."),
        ("require-env", names(), "Variables without which its cases are skipped."),
        ("roots", names(), "Folders to offer as MCP roots."),
        ("client-capabilities", json!({ "type": ["array", "object"] }), "What the client says that it can do."),
        ("locks", names(), "Cells that share one of these names never overlap."),
        ("allow", one_or_many(json!({ "enum": &Rule::ALL.map(Rule::id)[..] })), "Rules not to report."),
        ("enabled", boolean(), "`false` leaves the server out."),
    ])
}

#[rustfmt::skip]
fn overlay() -> Keys {
    keys([
        ("extra-args", array(scalar()), "Appended to `args`."),
        ("unset", names(), "Keys to remove first."),
    ])
}

fn actions() -> impl Iterator<Item = &'static str> {
    ACTIONS.iter().map(|(action, _)| *action)
}

fn missing_tool() -> Value {
    json!({ "enum": ["skip", "fail", "call"] })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::config;

    #[test]
    fn each_table_has_the_keys_that_the_loader_knows() {
        let properties = |schema: Value| schema["properties"].as_object().cloned().unwrap();
        let hooks = Hook::ALL.map(Hook::key);
        let tables: [(Keys, &[&[&str]]); 9] = [
            (properties(of_suite()), &[config::suite::KEYS, &hooks]),
            (properties(of_profile()), &[config::profile::KEYS]),
            (case_keys(), &[config::case::KEYS]),
            (options(), &[config::case_options::KEYS]),
            (action(), &[config::action::KEYS]),
            (step(), &[config::step::KEYS]),
            (placement(), &[config::step::PLACEMENT_KEYS]),
            (
                server(),
                &[config::server::KEYS, config::server::CRATE_KEYS],
            ),
            (overlay(), &[config::overlay::KEYS]),
        ];
        for (described, known) in tables {
            let described = BTreeSet::from_iter(described.keys().map(String::as_str));
            assert_eq!(described, BTreeSet::from_iter(known.concat()));
        }
    }
}
