"""Reads a JSON report: every case must fail, with the text of the `# Fails with:` comment above it."""

import json
import sys
from pathlib import Path

MARKER = "# Fails with: "


def stated_reason(suite: Path, line: int) -> str:
    above = suite.read_text().splitlines()[:line]
    header = max(i for i, text in enumerate(above) if text == "[[case]]")
    if not above[header - 1].startswith(MARKER):
        sys.exit(f"{suite}:{line}: the case has no `{MARKER}` comment")
    return above[header - 1].removeprefix(MARKER)


def main(report: Path, root: Path, failures: int) -> None:
    results = json.loads(report.read_text())["results"]
    for result in results:
        reason = stated_reason(root / result["file"], result["line"])
        status, error = result["status"], result["error"]
        if status not in ("FAIL", "ERROR") or reason not in error:
            sys.exit(f"{result['id']}: expected [{reason}], found {status}: {error}")
    if len(results) != failures:
        sys.exit(f"{report}: expected {failures} failures, found {len(results)}")
    print(f"{failures} twins failed as stated")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
