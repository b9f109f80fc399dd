"""moto, PostgreSQL and Kubernetes. Each job has a network namespace of its own, so their ports are fixed."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .case import require
from .sandbox import LAB, MOCK, MOCK_PORT, TIMEOUT, within

HOME_ACCOUNT = "123456789012"
ACCOUNTS = [HOME_ACCOUNT, "222222222222", "333333333333"]
REGIONS = ["us-west-2", "us-east-1", "eu-west-1", "eu-central-1", "ap-south-1"]

KUBERNETES = "https://127.0.0.1:6443"
KUBERNETES_TOKEN = "test"
KUBERNETES_PACKAGES = ["etcd=3.4.16", "kubernetes-server=1.34.3"]

# Buffered, so that a reply's head and body arrive together. When the head comes first, the AWS SDK now and then
# closes its connection before it has read the body.
MOTO = """
import moto.server, werkzeug.serving
werkzeug.serving.WSGIRequestHandler.wbufsize = 65536
moto.server.main()
"""

BACKENDS = {
    "s3": """terraform {
  backend "s3" {
    bucket         = "states"
    key            = "app.tfstate"
    region         = "us-east-1"
    use_path_style = true
    use_lockfile   = true
  }
}
""",
    "pg": """terraform {
  backend "pg" {
    conn_str = "postgres://postgres@127.0.0.1:5432/postgres?sslmode=disable"
  }
}
""",
}


def ask_mock(method: str, path: str, region: str, service: str, headers: dict[str, str], body: bytes = b"") -> bytes:
    credential = f"AWS4-HMAC-SHA256 Credential=test/20260101/{region}/{service}/aws4_request"
    request = urllib.request.Request(MOCK + path, body, {"Authorization": credential, **headers}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT) as reply:
        return bytes(reply.read())


def create_bucket(name: str) -> None:
    ask_mock("PUT", f"/{name}", "us-east-1", "s3", {})


def log_groups() -> Iterator[str]:
    """Every log group in the mock, as `[account/]region/name`."""
    headers = {"X-Amz-Target": "Logs_20140328.DescribeLogGroups", "Content-Type": "application/x-amz-json-1.1"}
    for account in ACCOUNTS:
        for region in REGIONS:
            reply = ask_mock("POST", "/", region, "logs", {"x-moto-account-id": account, **headers}, b"{}")
            place = region if account == HOME_ACCOUNT else f"{account}/{region}"
            yield from (f"{place}/{group['logGroupName']}" for group in json.loads(reply)["logGroups"])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def moto(logs: Path) -> Iterator[None]:
    command = [str(LAB / "venv/bin/python"), "-c", MOTO, "-H", "127.0.0.1", "-p", str(MOCK_PORT)]
    with (logs / "moto").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            require(within(60, lambda: is_listening(MOCK_PORT)), f"moto did not start; see {log.name}")
            yield
        finally:
            server.kill()


@contextmanager
def postgresql(logs: Path) -> Iterator[None]:
    # PostgreSQL must not run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="tfmigrate-pg-") as home, (logs / "postgresql").open("wb") as log:
        prefix = (LAB / "postgresql").resolve()
        if user:
            shutil.chown(home, user)

        def start(program: str, *args: str) -> subprocess.Popen[bytes]:
            env = {"PGDATA": f"{home}/data", "PGHOST": "127.0.0.1", "PGUSER": "postgres", "TZ": "GMT"}
            command = [str(prefix / "bin" / program), *args]
            return subprocess.Popen(command, cwd=home, env=env, user=user, stdout=log, stderr=log)

        created = start("initdb", "--username=postgres", "--auth=trust", "--no-sync").wait()
        require(created == 0, f"initdb failed; see {log.name}")
        with start("postgres", "-h", "127.0.0.1", "-k", "", "-F") as server:
            try:
                ready = within(60, lambda: start("pg_isready").wait() == 0)
                require(ready, f"PostgreSQL did not start; see {log.name}")
                yield
            finally:
                server.send_signal(signal.SIGINT)


def is_cluster_ready() -> bool:
    # The server makes its own certificate as it starts.
    context = ssl.create_default_context()
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    request = urllib.request.Request(f"{KUBERNETES}/readyz", headers={"Authorization": f"Bearer {KUBERNETES_TOKEN}"})
    try:
        opener.open(request, timeout=TIMEOUT).close()
    except OSError:
        return False
    return True


@contextmanager
def kubernetes(logs: Path) -> Iterator[None]:
    """An API server with no nodes."""
    etcd, server = (LAB / "packages" / package.replace("=", "-") / "bin" for package in KUBERNETES_PACKAGES)
    (logs / "tokens").write_text(f'{KUBERNETES_TOKEN},admin,admin,"system:masters"\n')
    subprocess.run(["openssl", "genrsa", "-out", logs / "accounts.key", "2048"], check=True, capture_output=True)
    flags = {
        "etcd-servers": "http://127.0.0.1:2379",
        "advertise-address": "127.0.0.1",
        "bind-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "cert-dir": logs / "certificates",
        "token-auth-file": logs / "tokens",
        "service-account-issuer": KUBERNETES,
        "service-account-key-file": logs / "accounts.key",
        "service-account-signing-key-file": logs / "accounts.key",
    }
    commands = [
        [str(etcd / "etcd"), f"--data-dir={logs / 'etcd'}"],
        [str(server / "kube-apiserver"), *(f"--{name}={value}" for name, value in flags.items())],
    ]
    with (logs / "kubernetes").open("wb") as log:
        processes = [subprocess.Popen(command, stdout=log, stderr=log) for command in commands]
        try:
            require(within(120, is_cluster_ready), f"Kubernetes did not start: {Path(log.name).read_text()[-2000:]}")
            yield
        finally:
            for process in processes:
                process.kill()
                process.wait()
