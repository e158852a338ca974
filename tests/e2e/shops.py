"""A scripted server, for the readers that carry its requests elsewhere."""
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

ADDRESS, PEER = "tcp 10.0.0.1:80", "tcp 10.0.0.9:5432"


def shop(slow_ms=40, fast_us=2000, address="10.0.0.1:80", options="", idle_ms=5):
    """98 fast requests and 2 slow ones that make a call each, one of them on a second thread."""
    slow = f"""request {address}
        call 10.0.0.9:5432
        wait {slow_ms}ms main;checkout;recv on=network:10.0.0.9:5432
        result
        run 1ms main;checkout
        reply
        run 1ms main
        """
    return f"""recording {options}
        process 10 /bin/shop
        thread 10 shop
        run 1ms main
        {slow}
        repeat 98
          wait {idle_ms}ms main;recv on=network:{address} side=inbound
          request {address}
          run {fast_us}us main;browse
          reply
        end
        run 1ms main
        thread 11 helper
        run 2ms main
        {slow}"""


def rows(dwell, query, *args):
    """From the SQLite export."""
    path = Path(tempfile.mkdtemp(dir=dwell.folder)) / "rows.db"
    dwell.run("export", "--format", "sqlite", "-o", path, *args)
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def histograms(dwell, *args):
    """All that is known of the requests and calls as a whole."""
    return rows(dwell, "SELECT address, outgoing, answered, unanswered, out_of_turn, low_ns, "
                       "width_ns, count, l.ns FROM addresses LEFT JOIN latencies l "
                       "ON address_id = id ORDER BY 1, 2, low_ns", *args)
