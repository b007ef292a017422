"""Says what a user would write for each client scenario, and what the runner must then report."""

import json
from dataclasses import dataclass, field
from typing import Any

Table = dict[str, Any]

TEST_TOOL: Table = {"tool": "test-tool", "expect": {"text": "test"}}
LIST_TOOLS: Table = {"list": "tools"}
ACCEPT: Table = {"elicitation": {"action": "accept", "content": {}}}
CLIENT_METADATA_URL = "https://conformance-test.local/client-metadata.json"

# The tools whose `x-mcp-header` is invalid. A case asks for each, and the runner must not call it.
INVALID_TOOLS = [
    "invalid_empty_header",
    "invalid_object_header",
    "invalid_array_header",
    "invalid_null_header",
    "invalid_duplicate_same_case",
    "invalid_duplicate_diff_case",
    "invalid_space_in_name",
    "invalid_colon_in_name",
    "invalid_non_ascii_name",
    "invalid_control_char_name",
]

# The suite accepts any failure of the client in these scenarios, so the reason is checked here.
ERRORS = {
    "auth/scope-retry-limit": ["asking the authorization server for it did not help"],
    "auth/resource-mismatch": ["OAuth discovery failed"],
    "auth/metadata-issuer-mismatch": ["OAuth discovery failed"],
    "auth/iss-supported-missing": ["the redirect has no `iss`"],
    "auth/iss-wrong-issuer": ["the `iss` of the redirect is"],
    "auth/iss-unexpected": ["the `iss` of the redirect is"],
    "auth/iss-normalized": ["the `iss` of the redirect is"],
    "http-invalid-tool-headers": [f"must not call `{name}`" for name in INVALID_TOOLS],
}


@dataclass
class Suite:
    cases: list[Table]
    # The server's keys. `allow` names the rules that the scenario's own server violates.
    server: Table = field(default_factory=dict)


def suite_for(scenario: str, context: Table) -> Suite:
    match scenario:
        case "initialize":
            return Suite([LIST_TOOLS])
        case "tools_call":
            expect = {"text": "The sum of 2 and 3 is 5"}
            args = {"a": 2, "b": 3}
            return Suite([{"tool": "add_numbers", "args": args, "expect": expect}])
        case "elicitation-sep1034-client-defaults":
            tool = "test_client_elicitation_defaults"
            return Suite([{"tool": tool, "answer": ACCEPT}])
        case "sse-retry":
            return Suite([{"tool": "test_reconnection"}])
        case "request-metadata":
            capabilities = ["roots", "sampling", "elicitation"]
            # To provoke a retry, its server refuses a version that it lists as supported.
            server = {
                "client-capabilities": capabilities,
                "allow": ["version-negotiation"],
            }
            return Suite([LIST_TOOLS], server)
        case "json-schema-ref-no-deref":
            return Suite([LIST_TOOLS])
        case "sep-2322-client-request-state":
            return Suite(
                [
                    {"tool": "test_mrtr_echo_state", "answer": ACCEPT},
                    {"tool": "test_mrtr_unrelated"},
                    {"tool": "test_mrtr_no_state", "answer": ACCEPT},
                    {"tool": "test_mrtr_no_result_type"},
                ],
                # Its server leaves `resultType` out on purpose.
                {"allow": ["bad-result"]},
            )
        case "http-standard-headers":
            return Suite(
                [
                    {"tool": "test_headers"},
                    {"list": "resources"},
                    {"resource": "file:///path/to/file%20name.txt"},
                    {"list": "prompts"},
                    {"prompt": "test_prompt"},
                ]
            )
        case "http-custom-headers":
            return Suite(
                [
                    {"tool": call["name"], "args": json.dumps(call["arguments"])}
                    for call in context["toolCalls"]
                ]
            )
        case "http-invalid-tool-headers":
            valid: Table = {"tool": "valid_tool", "args": {"region": "us-west1"}}
            return Suite([valid, *({"tool": name} for name in INVALID_TOOLS)])
        case _ if scenario.startswith("auth/"):
            return Suite([TEST_TOOL], {"auth": auth_for(scenario, context)})
    raise ValueError(f"there is no suite for the scenario {scenario}")


def auth_for(scenario: str, context: Table) -> Table:
    keys = {
        "client_id": "client-id",
        "client_secret": "client-secret",
        "private_key_pem": "private-key",
    }
    auth = {key: context[name] for name, key in keys.items() if name in context}
    if scenario.startswith("auth/client-credentials-"):
        return auth | {"grant": "client-credentials"}
    if not auth:
        # Only some issuers support it. With the others, the runner must register.
        auth["client-metadata-url"] = CLIENT_METADATA_URL
    return auth | {"approve": "redirect"}
