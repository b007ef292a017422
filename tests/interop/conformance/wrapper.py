"""The client that the conformance suite starts: writes a suite, and becomes the runner.

wrapper.py BINARY ROOT URL
"""

import json
import os
import sys
from pathlib import Path

from scenarios import Table, suite_for


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(pairs(value)) + " }"
    return json.dumps(value)


def pairs(table: Table) -> list[str]:
    return [f"{json.dumps(key)} = {toml(value)}" for key, value in table.items()]


def main(binary: str, root: str, url: str) -> None:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    suite = suite_for(os.environ["MCP_CONFORMANCE_SCENARIO"], context)
    protocol = os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]
    server = {"name": "scenario", "url": url, "protocol": protocol, **suite.server}
    lines = ["[[server]]", *pairs(server)]
    for number, case in enumerate(suite.cases, 1):
        lines += ["[[case]]", *pairs({"name": str(number), **case})]
    path = Path(root, "suites", "scenario.toml")
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(lines) + "\n")
    os.execvp(binary, [binary, "--root", root, "--reporter", "json"])


if __name__ == "__main__":
    main(*sys.argv[1:])
