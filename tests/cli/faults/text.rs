//! These tests check that text from a server is escaped and recorded.

use super::on_both_transports;
use crate::support::{ECHO, case};

#[test]
fn control_characters_are_escaped_on_the_console_and_in_files() {
    let suite = case(
        "1",
        "tool = 'echo'; args = { text = 'hi', fault = 'control-characters' }; expect.text = 'hi'",
    );
    for project in on_both_transports(&[], &suite) {
        let run = project.run(&["-v", "--markdown", "summary.md"]);
        run.exits(1).says(r"\u001b");
        assert!(run.junit_text().contains("]]>"));
        let transcript = project.read("target/mcp-test/transcripts/1-default-suite-1.log");
        for text in [
            &run.stderr,
            &run.junit,
            &project.read("summary.md"),
            &transcript,
        ] {
            assert!(
                !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace()),
                "{text:?}"
            );
        }
    }
}

#[test]
fn verbose_shows_the_traffic_and_a_failure_saves_its_transcript() {
    for project in on_both_transports(
        &[],
        &ECHO.replace("expect.text = \"hi\"", "expect.text = 'ho'"),
    ) {
        let run = project.run(&["-v"]);
        let transcript = project.read("target/mcp-test/transcripts/1-default-suite-echoes.log");
        assert_eq!(
            Vec::from_iter(transcript.lines().map(|line| &line[..2])),
            ["> ", "< "]
        );
        run.says_all(&Vec::from_iter(transcript.lines()));
    }
}
