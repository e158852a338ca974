"""obliging.py [CERTIFICATE KEY]: a server that does what each request of 100 bytes says."""
import select
import socket
import ssl
import sys
import threading
import time


def call(way, port):
    with socket.create_connection(("127.0.0.1", port)) as upstream:
        upstream.sendall(bytes(100))
        if way == "poll":
            with select.epoll() as events:
                events.register(upstream, select.EPOLLIN)
                events.poll()
        upstream.recv(100)


def serve(connection):
    if sys.argv[1:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[1:])
        connection = context.wrap_socket(connection, server_side=True)
    while request := connection.recv(100):
        order, amount = request.decode().split()
        if order == "sleep":
            time.sleep(float(amount))
        elif order != "expire":
            call(order, int(amount))
        connection.sendall(bytes(100))
        if order == "expire":
            time.sleep(float(amount))
            expired = time.monotonic_ns()
            connection.unwrap().close()
            print(expired, flush=True)
            return


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
while True:
    threading.Thread(target=serve, args=[listener.accept()[0]]).start()
