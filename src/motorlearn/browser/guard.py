"""Let in only those who have the page's address.

The key is the first part of every path. A cookie would go to any other server on this machine too.
"""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HOST = "127.0.0.1"
HEADERS = {
    # Nothing is fetched from elsewhere, and no other page may frame this one.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "Use the whole address that `motorlearn open` printed."


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    port: int
    key: str

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}/{self.key}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).append(name, value)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan" and not self._admits(scope):
            app = PlainTextResponse(REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers, host = Headers(scope=scope), f"{HOST}:{self.port}"
        first = scope["path"].removeprefix("/").partition("/")[0]
        return (
            headers.getlist("host") == [host]
            and headers.getlist("origin") in ([], [f"http://{host}"])
            and secrets.compare_digest(first.encode(errors="replace"), self.key.encode())
        )
