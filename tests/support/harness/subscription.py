"""A scripted token endpoint on loopback, whose dummy refresh tokens work once, as real ones do.

Only Codex takes another address for it. So this is also a proxy, which answers in the
endpoint's name with a certificate that only the test's box trusts, and passes nothing on.
"""

import base64
import json
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.harness.pinned import write_json

_HOST = "platform.claude.com"
_CODEX_PATH = "/codex/token"
_ACCOUNT, _ORIGIN = "dummy-account", "backend.invalid"
_SCOPES = ["user:inference", "user:profile"]
HOURS = 8 * 3600


class Subscription(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        folder.mkdir(parents=True)
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        subprocess.run(
            [
                *("openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={_HOST}"),
                *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
                *("-addext", f"subjectAltName=DNS:{_HOST}", "-keyout", key, "-out", certificate),
            ],
            check=True,
            capture_output=True,
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self.url = url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"HTTPS_PROXY": url, "https_proxy": url, "NODE_EXTRA_CA_CERTS": str(certificate)}
        self.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = url + _CODEX_PATH
        self.generation = 0
        # The refresh tokens that were refused. With a real provider, each is a logout.
        self.reused = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def access_token(self):
        return f"sk-ant-oat01-dummy-access-{self.generation}"

    @property
    def refresh_token(self):
        return f"sk-ant-ort01-dummy-refresh-{self.generation}"

    def log_in(self, home, kind, seconds=HOURS):
        """Save today's tokens as that harness does, with so long left. Returns the file."""
        ends = int((time.time() + seconds) * 1000)
        if kind == "claude":
            file = home / ".claude" / ".credentials.json"
            tokens = {"accessToken": self.access_token, "refreshToken": self.refresh_token}
            more = {"expiresAt": ends, "scopes": _SCOPES, "subscriptionType": "max"}
            write_json(file, {"claudeAiOauth": tokens | more})
        elif kind == "codex":
            file = home / ".codex" / "auth.json"
            tokens = {**self.for_codex(ends // 1000), "account_id": _ACCOUNT}
            write_json(file, {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()})
        else:
            file = home / ".pi" / "agent" / "auth.json"
            tokens = {"access": self.access_token, "refresh": self.refresh_token}
            write_json(file, {"anthropic": {"type": "oauth", **tokens, "expires": ends}})
        return file

    def for_codex(self, ends):
        """It reads a token's end from the token itself."""
        whose = {"chatgpt_account_id": _ACCOUNT, "chatgpt_user_id": "dummy-user"}
        facts = {"exp": int(ends), "https://api.openai.com/auth": whose}
        claims = base64.urlsafe_b64encode(json.dumps(facts).encode()).decode()
        token = f"e30.{claims.rstrip('=')}.{self.access_token}"
        return {"id_token": token, "access_token": token, "refresh_token": self.refresh_token}

    def exchange(self, refresh_token):
        with self._lock:
            if refresh_token != self.refresh_token:
                self.reused.append(refresh_token)
                return 400, {"error": "invalid_grant"}
            self.generation += 1
            tokens = {"access_token": self.access_token, "refresh_token": self.refresh_token}
            return 200, {**tokens, "expires_in": HOURS, "scope": " ".join(_SCOPES)}

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, format, *args):
        pass

    def do_CONNECT(self):
        if self.path != f"{_HOST}:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.tls.wrap_socket(self.request, server_side=True) as tls:
            _Handler(tls, self.client_address, self.server)

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, answer = self.server.exchange(asked.get("refresh_token"))
        if self.path == _CODEX_PATH and status == 200:
            answer |= self.server.for_codex(time.time() + HOURS)
        self._send(status, answer)

    def do_GET(self):
        """Codex asks where its account's requests must go."""
        anywhere = {"account_routing_override": "NO_CONSTRAINT"}
        account = {"id": _ACCOUNT, "workspace_backend_origin": f"https://{_ORIGIN}", **anywhere}
        self._send(200 if self.path.endswith("/accounts/check") else 404, {"accounts": [account]})

    def _send(self, status, answer):
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
