"""Who may ask: the holder of the token, at this address, and no page of another site."""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prognos.data import limits

LARGEST_JSON = 8 << 20
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; frame-src 'self'; form-action 'none'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, guarded)

    def _answer(self, request: Request) -> Response | None:
        """Unless the request is to go through."""
        headers, cookie = request.headers, f"prognos-{self.port}"
        if (host := headers.get("host")) not in (
            f"127.0.0.1:{self.port}",
            f"localhost:{self.port}",
        ):
            return _refusal(403, "Prognos answers only at the address that it printed.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "Another site's page may not use Prognos.")
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token")):
            # After a redirect from elsewhere, a browser would hold the strict cookie back.
            welcome = HTMLResponse(forwarding("/"))
            welcome.set_cookie(cookie, self.token, httponly=True, samesite="strict")
            return welcome
        given = headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get(
            cookie
        )
        if not self._is_token(given):
            return _refusal(
                401, "Open the whole address that prognos serve printed, with its token."
            )
        most = limits.FILE_BYTES if request.method == "PUT" else LARGEST_JSON
        if int(headers.get("content-length", 0)) > most:
            return _refusal(413, f"The limit is {most / 1e6:,.0f} MB.")
        if request.method != "PUT" and "transfer-encoding" in headers:
            return _refusal(411, "Give the body's length.")
        return None

    def _is_token(self, given: str | None) -> bool:
        return compare_digest((given or "").encode(errors="replace"), self.token.encode())


def forwarding(address: str) -> str:
    return f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">'


def _refusal(status: int, why: str) -> Response:
    return JSONResponse({"detail": why}, status)
