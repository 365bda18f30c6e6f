"""The size of a default Perfetto export of memcached, after 1.6 million lock acquisitions."""
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from measure import OUT, TRACEEXPORT, TRACEREPORT, figure, installed, run, size_of, start, traced

CLIENTS, BATCHES, BATCH = 4, 500, 50


def connect(port):
    for _ in range(600):
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise RuntimeError("memcached did not start")


def load(port, client):
    with connect(port) as server, server.makefile("rb") as replies:
        for batch in range(BATCHES):
            keys = [b"%d-%d" % (client, (batch * BATCH + i) % 5000) for i in range(BATCH)]
            server.sendall(b"".join(b"set %s 0 0 1 noreply\r\nx\r\n" % key for key in keys) +
                           b"get " + b" ".join(keys) + b"\r\n")
            while replies.readline() not in (b"END\r\n", b""):
                pass


def main():
    if not installed("memcached"):
        return
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    server = start(*traced(), "memcached", "-u", "nobody", "-l", "127.0.0.1", "-p", port, "-U", 0, "-t", CLIENTS)
    try:
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(load, [port] * CLIENTS, range(CLIENTS)))
    finally:
        server.terminate()
        server.wait()
    locks = json.loads(run(TRACEREPORT, "--locks", "--json", OUT).stdout)["locks"]
    run(TRACEEXPORT, "--format", "perfetto", "-o", "memcached.pftrace", OUT)
    figure("memcached: lock acquisitions", sum(lock["acquisitions"] for lock in locks), at_least=1600000)
    figure("memcached: Perfetto export", size_of("memcached.pftrace") / 1e6, "MB", at_most=10)
