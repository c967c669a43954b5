"""Datasette over two related tables.

Every column offers a sort, a facet or a filter, in any combination. The tables and their rows
are real.
"""

import contextlib
import random
import sqlite3

from benchmarks.software.prose import prose

PORT = 18203
PACKAGES = []
AUTHORS, BOOKS = 40, 260
SCHEMA = """
    create table authors (id integer primary key, name text, country text, born integer,
                          biography text);
    create table books (id integer primary key, title text,
                        author_id integer references authors(id), genre text, format text,
                        published text, pages integer, summary text);
"""


def build(app):
    app.venv("datasette==0.65.7")
    pick = random.Random(1)
    authors = [
        (
            n,
            prose(("author", n), 2).title(),
            pick.choice(["Chile", "Ghana", "India", "Japan", "Norway"]),
            pick.randint(1920, 1990),
            prose(("life", n), 25),
        )
        for n in range(1, AUTHORS + 1)
    ]
    books = [
        (
            n,
            prose(("book", n), 4),
            pick.randint(1, AUTHORS),
            pick.choice(["Crime", "Drama", "History", "Poetry", "Science", "Travel"]),
            pick.choice(["Hardback", "Paperback", "Audio"]),
            f"{pick.randint(2005, 2024)}-{pick.randint(1, 12):02}-{pick.randint(1, 28):02}",
            pick.randint(80, 900),
            prose(("summary", n), 30),
        )
        for n in range(1, BOOKS + 1)
    ]
    with contextlib.closing(sqlite3.connect(app.home / "library.db")) as database, database:
        database.executescript(SCHEMA)
        database.executemany("insert into authors values (?, ?, ?, ?, ?)", authors)
        database.executemany("insert into books values (?, ?, ?, ?, ?, ?, ?, ?)", books)
    return [
        "/library/authors",
        "/library/books",
        *(f"/library/authors/{row[0]}" for row in authors),
        *(f"/library/books/{row[0]}" for row in books),
    ]


def serve(app):
    # The time limits are raised so that a busy machine shows the same facets as an idle one.
    limits = [
        word
        for name in ("sql", "facet", "facet_suggest")
        for word in ("--setting", f"{name}_time_limit_ms", 10000)
    ]
    listen = ["--host", "127.0.0.1", "--port", app.backend_port]
    app.spawn("venv/bin/datasette", "library.db", *listen, *limits, address=app.backend_port)
    return app.proxy()
