//! These tests cover `answer` and `expect.asked`.

use super::twins::{ALL, LEGACY, LEGACY_STDIO, Twin, assert_results, check, for_each, steps};

#[rustfmt::skip]
const ANSWERS: &[Twin] = &[
    (
        "tool = 'questions'; answer.elicitation = [{ action = 'accept', content.name = 'Ada' }VALUE]; \
         expect.json.'$.answers' = [{ action = 'accept', content.name = 'Ada' }, { action = 'decline' }]",
        ", { action = 'decline' }", "",
        r#"ERROR | ("Question 2?"), and the step's `answer.elicitation` has only 1 answer"#,
    ),
    (
        "tool = 'questions'; args.kind = 'sample'; answer.sampling = VALUE; expect.json.'$.answers[*].content.text' = ['a', 'b']",
        "['a', 'b']", "'a'",
        r#"FAIL | ["a","a"]"#,
    ),
    (
        "tool = 'form'; answer.elicitation = { action = 'accept', content = { VALUE } }; \
         expect.json.'$.content'.equals = { name = 'Ada', age = 7, admin = false, colour = 'green' }",
        "age = 7", "",
        "FAIL | $.content.age is the number 36",
    ),
    (
        "tool = 'form'; answer.elicitation.action = 'VALUE'; expect.json.'$.content'.exists = false",
        "decline", "accept",
        "FAIL | Ada | expected it to be absent",
    ),
    (
        "tool = 'visit'; expect.asked.'$[0].params.url' = 'https://faulty.invalid/sign-in'; VALUE",
        "answer.elicitation.action = 'accept'; expect.json.equals = { action = 'accept' }", "",
        r#"ERROR | ("Sign in."), and the step has no `answer.elicitation`"#,
    ),
];

#[rustfmt::skip]
const ASKED: &[Twin] = &[
    (
        "tool = 'confirm'; answer.elicitation.action = 'accept'; expect.text = 'deleted'; \
         expect.asked = { length = 1, '$[0].params.message' = 'Delete it?' }; VALUE",
        "", "args.fault = 'skip-question'",
        "FAIL | the length of asked is the number 0, expected the number 1",
    ),
    (
        "tool = 'confirm'; answer.elicitation.action = 'accept'; expect.asked = []; VALUE",
        "args.fault = 'skip-question'", "",
        "FAIL | Delete it?",
    ),
    
    (
        "tool = 'confirm'; answer.elicitation.action = 'accept'; background = 'delete'; VALUE
         await = 'delete'; expect.asked.length = 1",
        "", "args.fault = 'skip-question'",
        "FAIL | 2 of 2 | the length of asked is the number 0",
    ),
];

#[test]
fn answers_reach_the_server() {
    check(ALL, ANSWERS);
}

#[test]
fn asked_has_the_questions_of_its_call() {
    check(ALL, ASKED);
}

#[test]
#[rustfmt::skip]
fn the_urls_of_error_32042_count_as_asked() {
    check(LEGACY, &[(
        "tool = 'visit_required'; expect.asked.'$[*].params.mode' = ['url']; VALUE",
        "expect.error.code = -32042", "",
        "FAIL | -32042 | URL elicitation required",
    )]);
}

#[test]
fn an_answer_that_is_not_asked_for_is_a_warning() {
    let suite = steps(
        "no longer asks",
        "tool = 'confirm'; args.fault = 'skip-question'; answer.elicitation.action = 'accept'",
    ) + &steps(
        "asks less",
        "tool = 'questions'; args.kind = 'sample'; answer.sampling = ['a', 'b', 'c']",
    );
    for_each(ALL, |setup| {
        setup
            .project(&suite)
            .run(&[])
            .statuses("PASS PASS")
            .warns(&["unused-answer"; 2])
            .says("has an `answer.elicitation`, but the server never asked for it")
            .says("has 3 answers, but the server asked only 2 times");
    });
}

#[test]
fn a_question_belongs_to_the_call_that_answers_it() {
    let script = "tool = 'block'; background = 'slow'
        tool = 'confirm'; answer.elicitation.action = 'decline'; expect.asked.length = 1
        tool = 'release'
        await = 'slow'; expect.asked.length = ";
    let suite = ["0", "1"].map(|count| steps(count, &format!("{script}{count}")));
    for_each(ALL, |setup| {
        let run = setup.project(&suite.concat()).run(&[]);
        let failure = "FAIL | 4 of 4 | the length of asked is the number 0";
        assert_results(&run, &["PASS", failure]);
        // Only there, a question does not say which call it is for.
        let has_warned = run.stderr.contains("`expect.asked` may be wrong");
        assert_eq!(has_warned, setup == LEGACY_STDIO, "{run}");
    });
}
