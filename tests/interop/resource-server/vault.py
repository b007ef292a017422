"""An OAuth resource server on the Python SDK. Its arguments are its port and its issuer."""

import asyncio
import json
import sys
from urllib.request import urlopen

import jwt
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings

PORT, ISSUER = int(sys.argv[1]), sys.argv[2]
RESOURCE = f"http://127.0.0.1:{PORT}/mcp"


class Verifier:
    """Checks a token's signature, issuer, audience and expiry."""

    def __init__(self) -> None:
        with urlopen(f"{ISSUER}/.well-known/openid-configuration") as response:
            self.keys = jwt.PyJWKClient(json.load(response)["jwks_uri"])

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            key = await asyncio.to_thread(self.keys.get_signing_key_from_jwt, token)
            claims = jwt.decode(token, key, issuer=ISSUER, audience=RESOURCE)
        except jwt.PyJWTError:
            return None
        return AccessToken(
            token=token,
            client_id=claims["client_id"],
            scopes=claims["scope"].split(),
            expires_at=claims["exp"],
            resource=claims["aud"],
        )


settings = {
    "issuer_url": ISSUER,
    "resource_server_url": RESOURCE,
    "required_scopes": ["vault:read"],
    "validate_token_resource": True,
}
server = MCPServer(
    "vault", token_verifier=Verifier(), auth=AuthSettings.model_validate(settings)
)


@server.tool()
def scopes() -> str:
    """Returns the scopes of the caller's token."""
    token = get_access_token()
    return " ".join(token.scopes) if token else ""


server.run("streamable-http", port=PORT)
