"""Identity v3: one user, with a password, in one project."""

import secrets

from .api import Answer, Object, Refusal, Request, Routes

USER, PROJECT, DOMAIN, REGION = "k8s", "lab", "Default", "west"
ENDPOINTS = {"compute": "compute/v2.1", "network": "network", "load-balancer": "load-balancer", "volumev3": "volume/v3"}


class Keystone:
    def __init__(self, url: str, password: str) -> None:
        self.url, self.password = url, password
        self.tokens: list[str] = []

    def routes(self) -> Routes:
        return {"POST /identity/v3/auth/tokens": self.log_in}

    def log_in(self, request: Request) -> Answer:
        auth, domain = request.body["auth"], {"name": DOMAIN}
        user = {"name": USER, "password": self.password, "domain": domain}
        if auth["identity"] != {"methods": ["password"], "password": {"user": user}}:
            raise Refusal(401, "unknown user, or wrong password")
        if auth.get("scope") != {"project": {"name": PROJECT, "domain": domain}}:
            raise Refusal(401, "the user has no role in that scope")
        self.tokens.append(secrets.token_hex())
        token = {"id": self.tokens[-1], "expires_at": "2100-01-01T00:00:00.000000Z", "catalog": self.catalog()}
        return 201, {"token": token}

    def catalog(self) -> list[Object]:
        where = {"interface": "public", "region": REGION, "region_id": REGION}
        return [
            {"type": kind, "endpoints": [where | {"url": f"{self.url}/{path}"}]} for kind, path in ENDPOINTS.items()
        ]

    def check(self, token: str | None) -> None:
        if token not in self.tokens:
            raise Refusal(401, "the token is missing or unknown")
