"""A folder on an SFTP server."""

import re
import threading
import uuid
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import BinaryIO

import paramiko
from paramiko import SFTPAttributes, SFTPClient

from platform_assets.core.config.deployment import Sftp
from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped, Unavailable
from platform_assets.core.waiting import waiting_for
from platform_assets.storage.stores import ssh
from platform_assets.storage.stores.folder import Changed, DeleteRefused, StoredFile, require_same_bytes

_URL = re.compile(r"sftp://(?P<user>[^/:]+)@(?P<host>[\w.-]+)(:(?P<port>\d{1,5}))?(?P<path>/.*)?", re.DOTALL)
# As many reads in flight as OpenSSH's client has. Some servers drop a client that sends more.
_CONCURRENT_READS = 64


class SftpFolder:
    """Connects on first use, and again after the connection is lost."""

    def __init__(self, location: str, settings: Sftp, timeout: float) -> None:
        url = _URL.fullmatch(location)
        if not url or int(url["port"] or 0) >= 2**16:
            raise ConfigError(f"{location} is not like sftp://user@host:22/folder. Write it so.")
        self.location, self._path, self._settings = location, PurePosixPath(url["path"] or "/"), settings
        self._server = ssh.Server(url["user"], url["host"].lower(), int(url["port"] or ssh.DEFAULT_PORT), timeout)
        self._ssh = paramiko.SSHClient()
        self._sftp: SFTPClient | None = None
        self._lock = threading.Lock()  # Paramiko's client cannot serve two threads at once.
        weakref.finalize(self, self._ssh.close)

    def files(self) -> list[StoredFile]:
        return self.tree((), is_hidden=lambda _: True)

    def tree(self, excluded: Collection[str], is_hidden: Callable[[str], bool]) -> list[StoredFile]:
        found: list[StoredFile | None] = []
        pending = [""]
        with self._session("list") as sftp:
            while pending:
                prefix, entries = pending.pop(), []
                try:
                    entries = sftp.listdir_attr(self._remote(prefix))
                except FileNotFoundError:
                    if not prefix:
                        raise Unavailable(f"There is no folder {self.location}. Check the path.") from None
                except PermissionError:
                    if not prefix:
                        raise
                    found.append(StoredFile(0, prefix, 0))
                for entry in entries:
                    name, is_link = prefix + entry.filename, S_ISLNK(entry.st_mode or 0)
                    target = self._attributes(sftp, name) if is_link else entry
                    if not target or not S_ISDIR(target.st_mode or 0):
                        found.append(_stored(name, target))
                    elif name in excluded or is_hidden(entry.filename):
                        continue
                    elif is_link:
                        found.append(StoredFile(0, f"{name}/", 0))
                    else:
                        pending.append(f"{name}/")
        return list(filter(None, found))

    def files_in(self, subfolder: str) -> list[StoredFile]:
        """Lists one subfolder, which has no files if it does not exist."""
        with self._session("list") as sftp:
            try:
                entries = sftp.listdir_attr(self._remote(subfolder))
            except FileNotFoundError:
                if not self._attributes(sftp, ""):
                    raise Unavailable(f"There is no folder {self.location}. Check the path.") from None
                return []
            found = []
            for entry in entries:
                name = str(PurePosixPath(subfolder, entry.filename))
                found.append(_stored(name, self._attributes(sftp, name) if S_ISLNK(entry.st_mode or 0) else entry))
        return list(filter(None, found))

    def has(self, name: str) -> bool:
        """False also where we may not look."""
        with self._session("list") as sftp, suppress(PermissionError):
            return self._attributes(sftp, name) is not None
        return False

    def rename(self, name: str, new_name: str) -> str | None:
        """Returns the server's reason if it refuses."""
        with self._session("rename") as sftp:
            try:
                with suppress(OSError):  # Another run may have just made it. If not, the rename fails.
                    _make_folder(sftp, (self._path / new_name).parent)
                sftp.rename(self._remote(name), self._remote(new_name))
            except OSError as error:
                return self._reason_for(sftp, name, error)
        return None

    def _reason_for(self, sftp: SFTPClient, name: str, error: OSError) -> str:
        """Why the server refused. It raises if the error was no refusal, but a lost connection."""
        if isinstance(error, TimeoutError):
            raise error
        self._attributes(sftp, name)
        return error.strerror or str(error) or "no reason given"

    def stat(self, name: str) -> StoredFile | None:
        with self._session("list") as sftp:
            return _stored(name, self._attributes(sftp, name))

    def fetch(self, file: StoredFile, download_to: Path) -> Path:
        download_to.parent.mkdir(parents=True, exist_ok=True)
        with download_to.open("wb") as copy, self._session("read") as sftp, suppress(FileNotFoundError):
            sftp.getfo(self._remote(file.name), copy, max_concurrent_prefetch_requests=_CONCURRENT_READS)
        if self.stat(file.name) != file:
            raise Changed
        size = download_to.stat().st_size
        if size != file.size:
            raise Dropped(f"{self.location} gave {size:,} of the {file.size:,} bytes of {file.name}.")
        return download_to

    def put(self, path: Path, name: str) -> None:
        with path.open("rb") as file, self._session("write") as sftp:
            temp_file, target = _upload_beside(sftp, file, self._path / name), self._remote(name)
            try:
                sftp.posix_rename(temp_file, target)
            except OSError:  # It is an extension. The standard rename does not overwrite.
                with suppress(FileNotFoundError):
                    sftp.remove(target)
                sftp.rename(temp_file, target)

    def create(self, path: Path, name: str) -> None:
        existing = self.stat(name)  # On some servers, the standard rename does overwrite.
        if not existing:
            with path.open("rb") as file, self._session("write") as sftp:
                temp_file = _upload_beside(sftp, file, self._path / name)
                try:
                    sftp.rename(temp_file, self._remote(name))
                except OSError:
                    sftp.remove(temp_file)
                    existing = _stored(name, self._attributes(sftp, name))
                    if not existing:
                        raise
        if existing:
            require_same_bytes(self, existing, path)

    def delete(self, file: StoredFile) -> None:
        if self.stat(file.name) != file:
            return
        with self._session("delete") as sftp:
            try:
                sftp.remove(self._remote(file.name))
            except FileNotFoundError:
                return
            except OSError as error:
                reason = self._reason_for(sftp, file.name, error)
                raise DeleteRefused(
                    f"{self.location} was refused ({reason}). Check the right to delete there."
                ) from None

    def _remote(self, name: str) -> str:
        return str(self._path / name)

    def _attributes(self, sftp: SFTPClient, name: str) -> SFTPAttributes | None:
        with suppress(FileNotFoundError):
            return sftp.stat(self._remote(name))
        return None

    @contextmanager
    def _session(self, action: str) -> Iterator[SFTPClient]:
        with self._lock, waiting_for(f"the server of {self.location} to {action} files"):
            try:
                yield self._sftp or self._connect()
            except PermissionError:
                raise CouldNotRun(f"{self.location} was refused. Check the right to {action} there.") from None
            except UnicodeDecodeError:
                raise CouldNotRun(f"A name in {self.location} is not UTF-8. Rename that file.") from None
            except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
                self._sftp = None
                self._ssh.close()
                cause = str(error) or type(error).__name__
                raise Dropped(f"The server of {self.location} failed or is not answering ({cause}).") from None

    def _connect(self) -> SFTPClient:
        self._ssh.close()
        ssh.sign_in(self._ssh, self._server, self._settings)
        transport = self._ssh.get_transport()
        assert transport
        channel = transport.open_session()
        channel.settimeout(self._server.timeout)
        # The channel's timeout does not cover the wait for the subsystem.
        deadline = threading.Timer(self._server.timeout, transport.close)
        deadline.start()
        try:
            channel.invoke_subsystem("sftp")
        finally:
            deadline.cancel()
        self._sftp = SFTPClient(channel)
        return self._sftp


def _stored(name: str, attributes: SFTPAttributes | None) -> StoredFile | None:
    if not attributes or not S_ISREG(attributes.st_mode or 0):
        return None
    return StoredFile(int(attributes.st_mtime or 0) * 10**9, name, attributes.st_size or 0)


def _upload_beside(sftp: SFTPClient, file: BinaryIO, target: PurePosixPath) -> str:
    temp_file = str(target.with_name(f".{uuid.uuid4().hex}.tmp"))
    _make_folder(sftp, target.parent)
    sftp.putfo(file, temp_file, confirm=True)
    return temp_file


def _make_folder(sftp: SFTPClient, folder: PurePosixPath) -> None:
    with suppress(FileNotFoundError):
        sftp.stat(str(folder))
        return
    if folder != folder.parent:
        _make_folder(sftp, folder.parent)
    sftp.mkdir(str(folder))
