"""Object stores on this machine: moto, SeaweedFS, Azurite and a GCS emulator, each behind a cable that can be cut."""

import base64
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from platform_assets_tests.servers import free_port, program

SECRET = base64.b64encode(b"s3cret-of-the-stores").decode()


class Cable:
    """Forwards a port. Once a request starts with `cut_at`, it carries nothing more until it is mended.

    While it `is_frozen`, it takes requests and never answers. `swallow` sees the data first, with its sender's socket.
    """

    def __init__(self, far_port):
        self._far_port, self._near = far_port, socket.create_server(("127.0.0.1", 0))
        self.port, self.cut_at, self.is_cut = self._near.getsockname()[1], None, False
        self.is_frozen, self.swallow = False, None
        threading.Thread(target=self._accept, daemon=True).start()

    def mend(self):
        self.cut_at, self.is_cut, self.is_frozen, self.swallow = None, False, False, None

    def close(self):
        self._near.shutdown(socket.SHUT_RDWR)
        self._near.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._near.accept()[0]:
                threading.Thread(target=self._carry, args=(near, None), daemon=True).start()

    def _carry(self, source, target):
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            while data := source.recv(2**16):
                if self.swallow:
                    self.swallow(data, source)
                self.is_cut |= bool(self.cut_at and self.cut_at(data.partition(b"\r\n")[0]))
                if self.is_cut:
                    break
                if self.is_frozen:
                    continue
                if not target:  # Only now: the GCS emulator serves one connection at a time, and `cut_at` may call it.
                    target = socket.create_connection(("127.0.0.1", self._far_port))
                    threading.Thread(target=self._carry, args=(target, source), daemon=True).start()
                target.sendall(data)
        for end in filter(None, (source, target)):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


class Store:
    environment = None

    @classmethod
    def installed(cls):
        return True

    def __enter__(self):
        self.port, self._buckets, self._stack = free_port(), count(), ExitStack()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(self.command(), cwd=folder, env=self.environment, stdout=log, stderr=log)
        self._stack.callback(lambda: (process.kill(), process.wait()))
        for _ in range(1200):
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                break
            time.sleep(0.05)
        self.cable = Cable(self.port)
        self._stack.callback(self.cable.close)
        self.url, self.direct = (f"http://127.0.0.1:{port}" for port in (self.cable.port, self.port))
        return self

    def __exit__(self, *error):
        self._stack.close()

    def new_bucket(self):
        return self.bucket(f"bucket-{next(self._buckets)}")


class S3(Store):
    def command(self):
        return [sys.executable, "-m", "moto.server", "-H127.0.0.1", f"-p{self.port}"]

    @property
    def variables(self):
        keys = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": SECRET}
        return {"FILE_HELPER_PLATFORM": "aws", "AWS_ENDPOINT_URL": self.url, "AWS_REGION": "us-east-1", **keys}

    def client(self, service="s3"):
        import boto3

        keys = {"aws_access_key_id": "tests", "aws_secret_access_key": SECRET}
        return boto3.client(service, endpoint_url=self.direct, region_name="us-east-1", **keys)

    def bucket(self, name):
        (client := self.client()).create_bucket(Bucket=name)
        return Bucket(
            f"s3://{name}",
            lambda key, body: client.put_object(Bucket=name, Key=key, Body=body),
            lambda key: client.get_object(Bucket=name, Key=key)["Body"].read(),
            lambda: [each["Key"] for each in client.list_objects_v2(Bucket=name).get("Contents", ())],
            lambda key: client.delete_object(Bucket=name, Key=key),
        )


class SeaweedFS(S3):
    """A real S3 server, which checks signatures, checksums and conditions."""

    environment = os.environ | {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": SECRET}

    @classmethod
    def installed(cls):
        return program("weed")

    def command(self):
        with ExitStack() as stack:  # All are held at once, so that they differ.
            probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
            ports = [port for probe in probes if (port := probe.getsockname()[1]) != self.port]
        for port in ports:  # It makes a socket file for each gRPC port, and no option says where.
            self._stack.callback(_remove_files, f"seaweedfs-*-grpc-{port}.sock")
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        return [
            *(program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *(f"-{name}={port}" for name, port in zip([*names, "s3.port.grpc"], ports, strict=False)),
            *("-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
            *("-filer.localSocket=filer.sock", "-master.raftHashicorp", "-master.electionTimeout=500ms"),
            # Each bucket takes volumes of its own.
            *("-volume.max=2000", "-master.volumeSizeLimitMB=16", "-volume.minFreeSpace=0"),
        ]

    def __enter__(self):
        super().__enter__()
        self.new_bucket().write("ready", b"." * 2**12)  # Its port opens before it can store anything.
        return self


def _remove_files(pattern):
    for path in Path("/tmp").glob(pattern):
        path.unlink()


class Azure(Store):
    environment = os.environ | {"AZURITE_ACCOUNTS": f"tests:{SECRET}"}

    @classmethod
    def installed(cls):
        return program("azurite-blob")

    def command(self):
        options = ["--skipApiVersionCheck", "--disableTelemetry", "--inMemoryPersistence", "--silent"]
        return [program("azurite-blob"), "--blobHost", "127.0.0.1", "--blobPort", str(self.port), *options]

    def connection_string(self, url):
        return f"DefaultEndpointsProtocol=http;AccountName=tests;AccountKey={SECRET};BlobEndpoint={url}/tests"

    @property
    def variables(self):
        return {"AZURE_STORAGE_CONNECTION_STRING": f'"{self.connection_string(self.url)}"'}

    def bucket(self, name):
        from azure.storage.blob import BlobServiceClient

        container = BlobServiceClient.from_connection_string(self.connection_string(self.direct)).create_container(name)
        return Bucket(
            f"{self.url}/tests/{name}",
            lambda key, body: container.upload_blob(key, body, overwrite=True),
            lambda key: container.download_blob(key).readall(),
            container.list_blob_names,
        )


class GCS(Store):
    def command(self):
        options = ["--host", "127.0.0.1", "--port", str(self.port), "--in-memory"]
        return [sys.executable, "-m", "gcp_storage_emulator", "start", *options]

    @property
    def variables(self):
        return {"STORAGE_EMULATOR_HOST": self.url}

    def bucket(self, name):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.storage import Client

        bucket = Client("tests", AnonymousCredentials(), client_options={"api_endpoint": self.direct}).create_bucket(
            name
        )
        return Bucket(
            f"gs://{name}",
            lambda key, body: bucket.blob(key).upload_from_string(body),
            lambda key: bucket.blob(key).download_as_bytes(),
            lambda: [each.name for each in bucket.list_blobs()],
        )


class Bucket:
    """Reached with the store's own client, and not through the product."""

    def __init__(self, url, write, read, keys, delete=None):
        self.url, self.write, self.read, self._keys, self.delete = url, write, read, keys, delete

    def listed(self):
        return sorted(self._keys())


STORES = {"s3": S3, "seaweedfs": SeaweedFS, "azure": Azure, "gcs": GCS}
