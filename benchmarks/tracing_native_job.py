"""Builds records, and fills a database in memory. Usage: sqlite|thread STEPS RESULT"""

import json
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SIZE = 50_000
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("create table seen (body)")
pool = ThreadPoolExecutor(1)


def sqlite():
    database.execute("insert into seen values (?)", (bytes(SIZE),))  # the leak


def thread():
    pool.submit(sqlite).result()


def step(leak):
    records = [{"id": n, "text": f"sample {n}" * 60} for n in range(2_000)]
    json.loads(json.dumps(records))
    leak()


if __name__ == "__main__":
    for _ in range(int(sys.argv[2])):
        step(globals()[sys.argv[1]])
    Path(sys.argv[3]).write_text(str(time.process_time()))
