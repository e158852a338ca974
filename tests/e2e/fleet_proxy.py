"""An HTTP proxy on loopback in front of a test's ClickHouse, which can lose replies or use TLS."""
import gzip
import http.client
import http.server
import ssl
import subprocess
import threading
from contextlib import contextmanager

WAIT_FOR_INSERT = "&wait_for_async_insert=1"  # which Debian's ClickHouse is too old to know


@contextmanager
def proxy(server, on_insert=lambda: True, certificate=None, refuses=None, answers=None):
    """Gives its URL. `on_insert` runs after ClickHouse's answer, and says whether to reply.

    A request that holds the bytes `refuses` gets no further. Nor does one for which
    `answers(path, body)` gives bytes, which are sent with status 200.
    """
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if refuses and refuses in gzip.decompress(body):
                return self.send_error(413)
            if answers and (content := answers(self.path, gzip.decompress(body))) is not None:
                return self.reply(200, content)
            upstream = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
            try:
                path = self.path.replace(WAIT_FOR_INSERT, "") if answers else self.path
                upstream.request("POST", path, body, dict(self.headers))
                reply = upstream.getresponse()
                content = reply.read()
            except OSError:
                return  # the server is down, and so the client hears nothing
            upstream.close()
            if "insert" not in self.path or on_insert():
                self.reply(reply.status, content)

        def reply(self, status, content):
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            front.socket = context.wrap_socket(front.socket, server_side=True)
        threading.Thread(target=front.serve_forever, args=(0.02,)).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{front.server_port}"
        finally:
            front.shutdown()


def self_signed(path):
    """Writes a key and a certificate for 127.0.0.1 into one file."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path],
                   check=True, capture_output=True)
    return path
