"""An SFTP server in this process, on loopback, that serves one folder."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from functools import wraps

import paramiko
from paramiko import SFTPAttributes

PASSWORD = "s3cret-of-the-tests"


def _answering(method):
    @wraps(method)
    def answer(*arguments):
        try:
            result = method(*arguments)
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno)
        return paramiko.SFTP_OK if result is None else result

    return answer


class _Files(paramiko.SFTPServerInterface):
    """It has no posix-rename, as many servers do not."""

    def __init__(self, server):
        self.root = server.root

    def _local(self, path):
        return self.root / self.canonicalize(path).lstrip("/")

    @_answering
    def list_folder(self, path):
        return [SFTPAttributes.from_stat(each.lstat(), each.name) for each in self._local(path).iterdir()]

    @_answering
    def stat(self, path):
        return SFTPAttributes.from_stat(self._local(path).stat())

    @_answering
    def open(self, path, flags, attr):
        handle = paramiko.SFTPHandle(flags)
        handle.readfile = handle.writefile = (
            self._local(path).open("wb", 0) if flags & os.O_WRONLY else self._local(path).open("rb")
        )
        return handle

    @_answering
    def remove(self, path):
        self._local(path).unlink()

    @_answering
    def rename(self, oldpath, newpath):
        self._local(oldpath).rename(self._local(newpath))

    @_answering
    def mkdir(self, path, attr):
        self._local(path).mkdir()


class Server(paramiko.ServerInterface):
    def __init__(self, root, port):
        self.root, self.port, self.url = root, port, f"sftp://loader@127.0.0.1:{port}"
        self.host_key, self.user_key = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate()
        self.sign_ins, self.transports = 0, []

    def get_allowed_auths(self, username):
        return "password,publickey"

    def check_auth_password(self, username, password):
        self.sign_ins += 1
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_auth_publickey(self, username, key):
        self.sign_ins += 1
        return paramiko.AUTH_SUCCESSFUL if key == self.user_key else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def drop_connections(self):
        for transport in self.transports:
            transport.close()

    def accept(self, listener):
        with suppress(OSError):
            while True:
                transport = paramiko.Transport(listener.accept()[0])
                transport.add_server_key(self.host_key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _Files)
                self.transports.append(transport)
                transport.start_server(threading.Event(), self)


@contextmanager
def serving(root):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(root, listener.getsockname()[1])
        threading.Thread(target=server.accept, args=[listener], daemon=True).start()
        try:
            yield server
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            server.drop_connections()
