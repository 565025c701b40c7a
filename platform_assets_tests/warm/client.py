"""Hands its arguments, folder, variables and streams to the server, and exits as the command does."""

import marshal
import os
import socket
import sys

address, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as line:
    line.connect(address)
    socket.send_fds(line, [b"."], [0, 1, 2])
    line.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109 - pathlib is slow to import.
    code = line.recv(1)
sys.exit(code[0] if code else 70)
