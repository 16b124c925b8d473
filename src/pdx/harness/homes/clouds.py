"""What a harness needs when its model is served by a cloud, which has logins of its own."""

from collections.abc import Mapping
from pathlib import Path

from pdx.harness.homes.plan import Home, home_of


def use_bedrock(home: Home, env: Mapping[str, str]) -> None:
    home.variables += [name for name in env if name.startswith("AWS_")]
    region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1"
    services = ["bedrock-runtime", "bedrock"]
    if not (env.get("AWS_BEARER_TOKEN_BEDROCK") or env.get("AWS_ACCESS_KEY_ID")):
        services += ["sts", "portal.sso", "oidc"]
        profiles = home_of(env) / ".aws"
        home.read += [profiles / name for name in ("config", "credentials", "sso/cache")]
        home.notes.append(
            f"To reach Bedrock it can read the logins in {profiles}. "
            "Set AWS_BEARER_TOKEN_BEDROCK, and it cannot."
        )
    home.hosts += [f"{service}.{region}.amazonaws.com" for service in services]
    home.reach(env.get("AWS_ENDPOINT_URL", ""), env.get("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ""))


def use_vertex(home: Home, env: Mapping[str, str], *regions: str) -> None:
    ours = ("GOOGLE_APPLICATION_", "GOOGLE_CLOUD_", "GCLOUD_PROJECT", "CLOUD_ML_", "VERTEX_")
    home.variables += [name for name in env if name.startswith(ours)]
    if not (env.get("GOOGLE_APPLICATION_CREDENTIALS") or env.get("GOOGLE_CLOUD_API_KEY")):
        login = Path(home_of(env), ".config", "gcloud", "application_default_credentials.json")
        home.read.append(login)
        home.notes.append(
            f"To reach Vertex it can read {login}. "
            "Point GOOGLE_APPLICATION_CREDENTIALS at a narrower key, and it cannot."
        )
    local = [f"{region}-aiplatform" for region in regions if region not in ("", "global")]
    home.hosts += [f"{name}.googleapis.com" for name in ("aiplatform", "oauth2", "sts", *local)]
