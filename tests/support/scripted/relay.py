"""The command of a scripted stdio server: joins stdin and stdout to the loopback port given as its argument."""

import contextlib
import os
import socket
import sys
import threading


def forward_stdin(test):
    with contextlib.suppress(OSError):
        while data := os.read(0, 1 << 16):
            test.sendall(data)
        test.shutdown(socket.SHUT_WR)


def main():
    test = socket.socket()
    test.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    test.connect(("127.0.0.1", int(sys.argv[1])))
    test.sendall(b"%d\n" % os.getpid())
    threading.Thread(target=forward_stdin, args=(test,), daemon=True).start()
    with contextlib.suppress(OSError):
        while data := test.recv(1 << 16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
