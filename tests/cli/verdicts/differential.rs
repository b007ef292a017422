//! This test checks that seeded suites get the same verdicts and findings regardless of `--jobs`,
//! the filter, the server's speed, the era and the transport.
//!
//! `benches/soak-differential` runs this test with more seeds, through `DIFFERENTIAL_SEEDS`.

use std::{collections::BTreeMap, env, sync::Mutex, thread};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::{OVER_HTTP, Project, case};

const SPEEDS: [&[&str]; 4] = [
    &[],
    &["--slow-start", "2200"],
    &["--delay", "*=60"],
    &["--serial"],
];
const ERAS: [&[&str]; 2] = [&["--one-era"], &["--era", "old"]];
const RUNS_PER_SEED: usize = 16;
const THREADS: usize = 8;

const QUEUED: &str = "tool = 'sleep'; args.ms = 200";
/// These cases do not depend on any other. Each is paired with its expected verdict.
const INDEPENDENT: [(&str, &str); 11] = [
    ("tool = 'echo'; args.text = 'a'; expect.text = 'a'", "PASS"),
    (
        "tool = 'sleep'; args = { ms = 30, text = 'a' }; expect.text = 'b'",
        "FAIL",
    ),
    ("tool = 'fail'; expect.error = true", "PASS"),
    (
        "tool = 'get'; args.key = 'prepared'; expect.text = 'yes'",
        "PASS",
    ),
    (
        "step = [{ tool = 'put', args = { key = 'own', value = 1 } }, { tool = 'get', args.key = 'own' }]",
        "PASS",
    ),
    ("list = 'prompts'; expect.names.contains = 'greet'", "PASS"),
    ("tool = 'progress'; expect.notifications.length = 3", "PASS"),
    ("tool = 'ecoh'", "FAIL"),
    (
        "tool = 'echo'; args = { text = 'a', fault = 'no-content' }",
        "FAIL",
    ),
    ("tool = 'crash'; args.ms = 20", "ERROR"),
    ("tool = 'sleep'; args.ms = 900; timeout = '300ms'", "ERROR"),
];
const HANGS: (&str, &str) = ("tool = 'hang'; timeout = '300ms'", "ERROR");

struct Case {
    suite: &'static str,
    body: &'static str,
    verdict: &'static str,
    /// Whether the filter selects it.
    is_tagged: bool,
}

fn generate(random: &mut StdRng) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |suite, (body, verdict), is_tagged| {
        cases.push(Case {
            suite,
            body,
            verdict,
            is_tagged,
        })
    };
    for _ in 0..8 {
        let kind = INDEPENDENT.get(random.random_range(0..=INDEPENDENT.len()));
        add(
            "independent",
            kind.copied().unwrap_or(HANGS),
            random.random(),
        );
    }
    // Add a write, reads that together exceed one timeout, and cases that read the written state.
    add(
        "stateful",
        ("tool = 'put'; args = { key = 'k', value = 'v' }", "PASS"),
        true,
    );
    for _ in 0..random.random_range(11..=14) {
        add("stateful", (QUEUED, "PASS"), random.random_bool(0.9));
    }
    add(
        "stateful",
        ("tool = 'get'; args.key = 'k'; expect.text = 'v'", "PASS"),
        random.random(),
    );
    add(
        "stateful",
        ("tool = 'get'; args.key = 'k'; expect.error = true", "FAIL"),
        random.random(),
    );
    cases
}

/// Performs the run that `number` determines, and describes any unexpected verdicts or findings.
fn run_once(number: usize) -> Option<String> {
    let (seed, speed) = (number / RUNS_PER_SEED, number % 4);
    let (jobs, is_filtered) = (["1", "16"][number / 4 % 2], number / 8 % 2 == 1);
    let setting = number + number / 4 + seed;
    let (era, is_http) = (setting % 2, setting / 2 % 2 == 1);

    let mut random = StdRng::seed_from_u64(seed as u64);
    let cases = generate(&mut random);
    let has_fault = random.random();
    let fault: &[&str] = if has_fault {
        &["--fault", "unknown-id@tools/list"]
    } else {
        &[]
    };
    let project = Project::with_suite(&[SPEEDS[speed], ERAS[era], fault].concat(), "");
    project.configure_server(
        "timeout = '2s'\n[[before-all]]\ntool = 'put'\nargs = { key = 'prepared', value = 'yes' }",
    );
    project.write(
        "profiles/default.toml",
        if is_http { OVER_HTTP } else { "" },
    );
    let mut suites = BTreeMap::<_, String>::new();
    for (name, each) in cases.iter().enumerate() {
        let tags = if each.is_tagged { "['chosen']" } else { "[]" };
        *suites.entry(each.suite).or_default() +=
            &case(&name.to_string(), &format!("tags = {tags}; {}", each.body));
    }
    for (name, text) in suites {
        project.write(format!("suites/{name}.toml"), text);
    }

    let filter: &[&str] = if is_filtered {
        &["--tag", "chosen"]
    } else {
        &[]
    };
    let run = project.run(&[&["-j", jobs, "--markdown", "summary.md"], filter].concat());
    run.agrees_with(&project.read("summary.md"));
    let selected = cases.iter().filter(|case| case.is_tagged || !is_filtered);
    let expected = (
        Vec::from_iter(selected.map(|case| case.verdict)),
        Vec::from_iter(has_fault.then_some("stray-response")),
    );
    let mut actual = (
        run.column("results", "status"),
        run.column("findings", "rule"),
    );
    actual.1.dedup();
    (actual != expected).then(|| {
        format!("run {number} ({:?} {:?}, HTTP: {is_http}, -j {jobs}): expected {expected:?}, found {actual:?}\n{run}", SPEEDS[speed], ERAS[era])
    })
}

#[test]
fn verdicts_depend_on_the_suite_alone() {
    let seeds = env::var("DIFFERENTIAL_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    let numbers = Mutex::new(0..seeds * RUNS_PER_SEED);
    let next = || numbers.lock().unwrap().next();
    let mismatches = thread::scope(|scope| {
        let work = || Vec::from_iter(std::iter::from_fn(next).filter_map(run_once));
        let threads = Vec::from_iter((0..THREADS).map(|_| scope.spawn(work)));
        Vec::from_iter(
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap()),
        )
    });
    println!(
        "{} runs, {} with other verdicts or findings",
        seeds * RUNS_PER_SEED,
        mismatches.len()
    );
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
