"""An MCP server that takes only tokens from its own authorisation server, which signs in anyone who asks."""

import base64
import contextlib
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode

from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from jumpseat.webserver import WebServer


class Authorisation:
    def __init__(self):
        self.url = ""
        self.tokens, self.refresh_tokens, self.grants = set(), set(), []
        self.agrees = True
        self._challenges = {}
        routes = {
            "/.well-known/oauth-protected-resource/mcp": self._resource,
            "/.well-known/oauth-authorization-server": self._metadata,
            "/register": self._register,
            "/authorize": self._authorize,
            "/token": self._token,
            "/mcp": self._mcp,
        }
        self.app = Starlette(
            routes=[Route(path, each, methods=["GET", "POST"]) for path, each in routes.items()]
        )

    async def _resource(self, request):
        return JSONResponse({"resource": f"{self.url}/mcp", "authorization_servers": [self.url]})

    async def _metadata(self, request):
        paths = {"authorization": "authorize", "token": "token", "registration": "register"}
        return JSONResponse(
            {
                "issuer": self.url,
                **{f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()},
                "response_types_supported": ["code"],
                "grant_types_supported": ["authorization_code", "refresh_token"],
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["none"],
            }
        )

    async def _register(self, request):
        return JSONResponse({**await request.json(), "client_id": secrets.token_hex(4)}, 201)

    async def _authorize(self, request):
        given, code = request.query_params, secrets.token_hex(8)
        self._challenges[code] = given["code_challenge"]
        verdict = {"code": code} if self.agrees else {"error": "access_denied"}
        return RedirectResponse(
            f"{given['redirect_uri']}?{urlencode({**verdict, 'state': given['state']})}", 302
        )

    async def _token(self, request):
        given = dict(parse_qsl((await request.body()).decode()))
        digest = hashlib.sha256(given.get("code_verifier", "").encode()).digest()
        proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if (
            self._challenges.pop(given.get("code"), None) != proof
            and given.get("refresh_token") not in self.refresh_tokens
        ):
            return JSONResponse({"error": "invalid_grant"}, 400)
        token, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.tokens.add(token)
        self.refresh_tokens.add(refresh)
        self.grants.append(given["grant_type"])
        return JSONResponse({"access_token": token, "token_type": "Bearer", "refresh_token": refresh})

    async def _mcp(self, request):
        bearer = request.headers.get("authorization", "")
        if bearer.removeprefix("Bearer ") not in self.tokens:
            where = f"{self.url}/.well-known/oauth-protected-resource/mcp"
            return Response(
                status_code=401, headers={"WWW-Authenticate": f'Bearer resource_metadata="{where}"'}
            )
        if request.method == "GET":
            return Response(status_code=405)
        message = await request.json()
        if "id" not in message:
            return Response(status_code=202)
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "guarded", "version": "1"}}
        results = {
            "initialize": {**about, "capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": f"You sent {bearer}"}]},
        }
        return JSONResponse(
            {"jsonrpc": "2.0", "id": message["id"], "result": results.get(message["method"], {})}
        )


@contextlib.asynccontextmanager
async def authorisation():
    server = Authorisation()
    web = WebServer(server.app)
    await web.start()
    server.url = web.url
    try:
        yield server
    finally:
        await web.close()
