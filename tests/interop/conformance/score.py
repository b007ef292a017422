"""Runs client scenarios of the conformance suite, and prints how many passed, as in `18 of 18`.

    score.py BINARY REVISION [SCENARIO]...

Without a SCENARIO it runs those that the revision requires. Each runs on its own, because
`conformance client --requirements` starts all at once, and ignores how the client ends.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scenarios import ERRORS

WRAPPER = Path(__file__).with_name("wrapper.py")


def required_scenarios(revision: str) -> list[str]:
    program = Path(
        shutil.which("conformance") or sys.exit("conformance is not on PATH")
    )
    requirements = program.resolve().parents[1] / "requirements" / f"{revision}.yaml"
    # The program `yaml` comes with the suite.
    command = ["yaml", "--json", "--single"]
    text = subprocess.check_output(command, input=requirements.read_bytes())
    return list(json.loads(text)["client"])


def check_report(scenario: str, text: str) -> str | None:
    """Returns what is wrong with the runner's own report, if anything is."""
    if not text:
        return "the runner wrote no report"
    report = json.loads(text)
    expected = ERRORS.get(scenario, [])
    unsuccessful = [case for case in report["results"] if case["status"] != "PASS"]
    if len(unsuccessful) != len(expected) or report["success"] == bool(expected):
        return f"expected {len(expected)} errors, and no other failure"
    for case, reason in zip(unsuccessful, expected, strict=True):
        if reason not in json.dumps(case):
            return f"expected {case['id']} to report: {reason}"
    return None


def passes(binary: str, revision: str, scenario: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        client = f"{sys.executable} -B {WRAPPER} {binary} {folder}/project"
        command = ["conformance", "client", "--command", client, "--scenario", scenario]
        # As under `--requirements`, a scenario runs whatever revisions it names itself.
        command += ["--spec-version", revision, "--force", "--output-dir", folder]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        saved = {path.name: path.read_text() for path in Path(folder).rglob("*.txt")}
    if run.returncode != 0:
        problem: str | None = "the suite reports a failure"
    else:
        problem = check_report(scenario, saved["stdout.txt"])
    if problem:
        print(run.stderr, saved.get("stderr.txt", ""), sep="\n", file=sys.stderr)
    verdict = f"FAIL {scenario}: {problem}" if problem else f"PASS {scenario}"
    print(verdict, file=sys.stderr)
    return problem is None


def main(binary: str, revision: str, *named: str) -> None:
    scenarios = named or required_scenarios(revision)
    passed = sum(passes(binary, revision, scenario) for scenario in scenarios)
    print(f"{passed} of {len(scenarios)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
