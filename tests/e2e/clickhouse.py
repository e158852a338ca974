"""Real ClickHouse servers on loopback, each with its data in a folder of its own."""
import hashlib
import os
import shutil
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import wait_until

CLUSTER = "two"
USER, PASSWORD = "pusher", 'h\\unter "2":ß'

CONFIGURATION = """<yandex>
  <logger><level>warning</level><errorlog>{folder}/log</errorlog></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
  <path>{folder}/</path><tmp_path>{folder}/tmp/</tmp_path>
  <users_config>users.xml</users_config><mark_cache_size>5368709120</mark_cache_size>
  <timezone>Pacific/Auckland</timezone>
  <remote_servers><{cluster}>{shards}</{cluster}></remote_servers>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
ACCESS = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"
# A profile that would let a missing shard pass in silence, if dwell did not overrule it.
USERS = f"""<yandex>
  <profiles><default><skip_unavailable_shards>1</skip_unavailable_shards></default></profiles>
  <users>
    <default><password/>{ACCESS}</default>
    <{USER}><password_sha256_hex>{hashlib.sha256(PASSWORD.encode()).hexdigest()}</password_sha256_hex>
      {ACCESS}</{USER}>
  </users>
  <quotas><default/></quotas>
</yandex>"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Server:
    def __init__(self, folder, http, tcp, all_tcp):
        self.folder, self.port, self.process = Path(folder), http, None
        self.url = f"http://127.0.0.1:{http}"
        self.folder.mkdir()
        (self.folder / "users.xml").write_text(USERS)
        (self.folder / "config.xml").write_text(CONFIGURATION.format(
            folder=self.folder, http=http, tcp=tcp, cluster=CLUSTER,
            shards="".join(map(SHARD.format, all_tcp))))

    def ask(self, sql):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url, sql.encode(), timeout=120) as reply:
            return reply.read().decode().strip()

    def answers(self):
        assert self.process.poll() is None, "ClickHouse has exited"
        with suppress(OSError):
            return self.ask("SELECT 1") == "1"

    def start(self):
        program = shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")
        self.process = subprocess.Popen([program, "--config-file=config.xml"], cwd=self.folder,
                                        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)
        wait_until(self.answers, "ClickHouse answers")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@contextmanager
def two_shards(folder):
    ports = free_ports(4)
    servers = [Server(Path(folder) / f"shard{n}", ports[n], ports[2 + n], ports[2:])
               for n in (0, 1)]
    try:
        for server in servers:
            server.start()
        yield servers
    finally:
        for server in servers:
            server.kill()
