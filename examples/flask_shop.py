"""A Flask service with two faults to find: an N+1 query, and a handler that hogs the GIL.

It needs an empty PostgreSQL database, which PGHOST, PGUSER and PGDATABASE name. In this folder:

    gunicorn --threads 4 --bind 127.0.0.1:8000 flask_shop:app
    python3 flask_shop.py 8000      # the customers
"""
import http.client
import sys
import threading
import time

import flask
import psycopg2

app = flask.Flask(__name__)
local = threading.local()


def cursor():
    if not hasattr(local, "cursor"):
        connection = psycopg2.connect("")
        connection.autocommit = True
        local.cursor = connection.cursor()
        local.cursor.execute("""
            create temporary table accounts as
                select id, md5(id::text) as name from generate_series(1, 5000) id;
            create temporary table orders as
                select id, 7 * id as account from generate_series(1, 100) id""")
    return local.cursor


def load_account(account: int) -> str:
    cursor().execute("select name from accounts where id = %s", (account,))
    return cursor().fetchone()[0]


@app.get("/orders")
def list_orders() -> dict[int, str]:
    cursor().execute("select id, account from orders")
    return {order: load_account(account) for order, account in cursor().fetchall()}


def score_items() -> int:
    best = 0
    for item in range(400_000):
        best = max(best, item * item % 9973)
    return best


@app.get("/recommendations")
def recommend() -> dict[str, int]:
    return {"best": score_items()}


def customer(port: int, path: str, pause_s: float) -> None:
    """Prints a dot for each reply."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    while True:
        connection.request("GET", path)
        connection.getresponse().read()
        print(end=".", flush=True)
        time.sleep(pause_s)


if __name__ == "__main__":
    for habit in [("/orders", 0), ("/orders", 0), ("/recommendations", 0.1)]:
        threading.Thread(target=customer, args=(int(sys.argv[1]), *habit)).start()
