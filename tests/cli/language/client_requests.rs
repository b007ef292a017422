//! These tests cover requests and notifications from the server. The same suite works in both eras
//! and on both transports.

use crate::support::{Project, case, cases};

const ERAS: [&str; 2] = ["2025-11-25", "2026-07-28"];

#[test]
fn answers_and_notifications_work_in_every_era_and_transport() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'elicit'; answer.elicitation = { action = 'accept', content.name = 'Ada' }; expect.json.'$.content.name' = 'Ada'",
            "tool = 'sample'; answer.sampling = 'a poem'; expect.json.'$.content.text' = 'a poem'",
            "tool = 'roots'; expect.json.'$.roots[0].uri'.ends-with = '/suites'",
            "tool = 'progress'; expect.notifications.'$[*].params.progress' = [1, 2, 3]",
            "tool = 'log'; args.text = 'hello'; expect.notifications.any.includes = { params.data = 'hello' }",
        ]),
    );
    project.write(
        "profiles/stdio.toml",
        "[[server]]\nname = 'faulty'\nroots = ['suites']",
    );
    project.write(
        "profiles/http.toml",
        format!("inherits = 'stdio'\n{}", crate::support::OVER_HTTP),
    );
    for era in ERAS {
        assert_eq!(
            project.run(&["--protocol", era]).exits(0).finds(&[]).report["summary"]["passed"],
            10
        );
    }
}

#[test]
fn a_question_without_an_answer_is_reported() {
    let project = Project::with_suite(&[], &case("asks", "tool = 'elicit'"));
    project.write(
        "profiles/p.toml",
        "[[server]]\nname = 'faulty'\nclient-capabilities = ['elicitation']",
    );
    for era in ERAS {
        project
            .run(&["--protocol", era])
            .exits(1)
            .says("the step has no `answer.elicitation`");
    }
}

#[test]
fn capabilities_depend_on_the_whole_suite_not_the_selection() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'info'; expect.json.'$.capabilities'.equals = { sampling = {} }",
            "tool = 'sample'; answer.sampling = 'text'",
        ]),
    );
    project.run(&["--exact", "default::suite::1"]).exits(0);
}
