"""A fake of each secret manager. Each gives the variables that lead to it, and `put` to store a secret."""

import base64
import json
import os
import socket
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from platform_assets.core.secrets import variables
from platform_assets_tests.local_http import serving, write_certificate


@pytest.fixture
def only_this_machine(monkeypatch, tmp_path):
    """No library finds the developer's own cloud settings, and none in this process can reach another host."""
    for name in os.environ:
        if name.upper().startswith(("AWS_", "AZURE_", "MSAL_", "GOOGLE_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(variables, "_cache", {})
    look_up, others = socket.getaddrinfo, []

    def only_local(host, *arguments, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror(f"{host} is not this machine")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_local)
    yield
    assert others == []


@pytest.fixture(scope="module")
def moto_url():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def aws(only_this_machine, moto_url):
    import boto3
    from moto.secretsmanager.models import secretsmanager_backends

    client = boto3.Session("dummy", "dummy", region_name="eu-west-1").client("secretsmanager", endpoint_url=moto_url)

    def put(name, value):
        try:
            return client.create_secret(Name=name, SecretString=value)["ARN"]
        except client.exceptions.ResourceExistsException:
            return client.put_secret_value(SecretId=name, SecretString=value)["ARN"]

    leading = {
        "AWS_ENDPOINT_URL": moto_url,
        "AWS_REGION": "eu-west-1",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
    }
    yield SimpleNamespace(kind="aws", put=put, variables=leading, address="AWS_ENDPOINT_URL")
    secretsmanager_backends.reset()


@pytest.fixture
def azure(only_this_machine, tmp_path, monkeypatch):
    """Key Vault's Get Secret, and Entra ID's discovery and client-credentials grant, on one port."""
    secrets = {}

    def answer(request):
        path, host = urlsplit(request.path).path, request.headers["Host"]
        tenant = f"https://{host}/tenant"
        # The client wants the resource to be the vault's parent domain, as vault.azure.net is. It is never called.
        resource = f"https://{host.partition('.')[2]}"
        if path.endswith("/.well-known/openid-configuration"):
            endpoints = {f"{e}_endpoint": f"{tenant}/oauth2/v2.0/{e}" for e in ("authorization", "token")}
            return 200, {"issuer": f"{tenant}/v2.0", **endpoints}
        if path.endswith("/token"):
            form = parse_qs(request.body.decode())
            if (form["client_secret"], form["scope"]) != (["dummy"], [f"{resource}/.default"]):
                return 401, {"error": "invalid_client", "error_description": "AADSTS7000215"}
            return 200, {"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}
        if request.headers["Authorization"] != "Bearer granted":
            challenge = f'Bearer authorization="{tenant}", resource="{resource}"'
            return 401, {"error": {"code": "Unauthorized", "message": "No token."}}, ("WWW-Authenticate", challenge)
        name = path.removeprefix("/secrets/").rstrip("/")
        if name == "forbidden":
            return 403, {"error": {"code": "Forbidden", "message": name}}
        if name not in secrets:
            return 404, {"error": {"code": "SecretNotFound", "message": name}}
        return 200, {"value": secrets[name], "id": f"https://{host}/secrets/{name}", "attributes": {"enabled": True}}

    certificate = write_certificate(tmp_path / "vault.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with serving(answer, certificate) as url:
        leading = {
            "AZURE_KEY_VAULT_URL": url,
            "AZURE_AUTHORITY_HOST": url,
            "AZURE_TENANT_ID": "tenant",
            "AZURE_CLIENT_ID": "loader",
            "AZURE_CLIENT_SECRET": "dummy",
        }
        yield SimpleNamespace(kind="azure", put=secrets.__setitem__, variables=leading, address="AZURE_KEY_VAULT_URL")


@pytest.fixture
def gcp(only_this_machine, tmp_path):
    """Secret Manager's projects.secrets.versions.access."""
    secrets, asked = {}, []

    def answer(request):
        name = urlsplit(request.path).path.removeprefix("/v1/").removesuffix(":access")
        asked.append(name)
        # Never 401, on which the library would ask Google for a new token.
        if request.headers["Authorization"] != "Bearer dummy" or "/forbidden/" in name:
            return 403, {"error": {"code": 403, "message": name, "status": "PERMISSION_DENIED"}}
        if name not in secrets:
            return 404, {"error": {"code": 404, "message": name, "status": "NOT_FOUND"}}
        return 200, {"name": name, "payload": {"data": base64.b64encode(secrets[name].encode()).decode()}}

    def put(name, value):
        secrets[name if "/" in name else f"projects/shop/secrets/{name}/versions/latest"] = value

    key = dict.fromkeys(("token", "refresh_token", "client_id", "client_secret"), "dummy")
    file = tmp_path / "key.json"
    file.write_text(json.dumps(key | {"type": "authorized_user", "expiry": "2999-01-01T00:00:00Z"}))
    with serving(answer) as url:
        address = "GOOGLE_SECRET_MANAGER_ENDPOINT"
        leading = {address: url, "GOOGLE_CLOUD_PROJECT": "shop", "GOOGLE_APPLICATION_CREDENTIALS": file}
        yield SimpleNamespace(kind="gcp", put=put, variables=leading, address=address, asked=asked)
