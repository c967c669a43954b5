"""Trac: a wiki and tickets, under revisions, a timeline, a roadmap, reports and queries."""

import json
import random

from benchmarks.software.prose import prose

PORT = 18218
PACKAGES = []
PAGES, TICKETS = 60, 100
PEOPLE = ["ada", "bob", "cleo", "dev", "eve"]
SEED = """
import datetime, json, sys
from trac.env import Environment
from trac.ticket.model import Milestone, Ticket
from trac.wiki.model import WikiPage

env, data = Environment("site"), json.load(sys.stdin)
now = datetime.datetime.now(datetime.UTC)
ago = lambda days: now - datetime.timedelta(days=days)
for name, text, days in data["milestones"]:
    milestone = Milestone(env, name)
    milestone.description, milestone.due = text, ago(days)
    milestone.update()
for name, author, text, comment, days in data["revisions"]:
    page = WikiPage(env, name)
    page.text = text
    page.save(author, comment, ago(days))
for fields, days, changes in data["tickets"]:
    ticket = Ticket(env)
    ticket.populate(fields)
    ticket.insert(ago(days))
    for author, comment, changed, days in changes:
        ticket.populate(changed)
        ticket.save_changes(author, comment, ago(days))
"""


def build(app):
    # Trac imports pkg_resources, which newer setuptools lacks.
    app.venv("Trac==1.6", "Jinja2==3.1.6", "setuptools==65.5.0")
    app.run("venv/bin/trac-admin", "site", "initenv", "Project", "sqlite:db/trac.db")
    # Its own manual is left out, so that the wiki holds only the pages below.
    app.run("venv/bin/trac-admin", "site", "wiki", "remove", "*")
    pick = random.Random(4)
    names = [prose(("page", n), 2).title().replace(" ", "") for n in range(PAGES)]
    names = [name if n < 10 else f"{names[n % 10]}/{name}" for n, name in enumerate(names)]
    revisions = [
        (
            "WikiStart",
            "ada",
            "= Welcome =\n"
            + prose("welcome")
            + "\n"
            + "".join(f" * [wiki:{name}]\n" for name in names[:10]),
            "",
            400,
        )
    ]
    for n, name in enumerate(names):
        parts = [
            f"= {prose((name, 'title'), 3)} =",
            prose(name),
            f"See [wiki:/{pick.choice(names)}] and #{pick.randint(1, TICKETS)}.",
            *[f"[[TitleIndex({name}/)]]"] * (n < 10),
        ]
        for version, days in enumerate(
            sorted(pick.sample(range(1, 365), pick.randint(1, 6)), reverse=True)
        ):
            # An edit either adds a paragraph or rewrites the first.
            parts[1 : 1 + version % 2] = [prose((name, version), 40)]
            revisions.append(
                (
                    name,
                    pick.choice(PEOPLE),
                    "\n\n".join(parts),
                    prose((name, version, "why"), 5),
                    days,
                )
            )
    tickets = []
    for n in range(1, TICKETS + 1):
        days = 365 - 3.5 * n
        changes = [
            [pick.choice(PEOPLE), prose((n, "comment", k), 30), {}, days - 2 * k - 1]
            for k in range(pick.randint(1, 5))
        ]
        changes[-1][2] = pick.choice(
            [{}, {"status": "accepted"}, {"status": "closed", "resolution": "fixed"}]
        )
        tickets.append(
            (
                {
                    "summary": prose((n, "summary"), 6),
                    "description": f"{prose((n, 'ticket'))}\n\nSee [wiki:{pick.choice(names)}].",
                    "reporter": pick.choice(PEOPLE),
                    "owner": pick.choice(PEOPLE),
                    "status": "new",
                    "type": pick.choice(["defect", "enhancement", "task"]),
                    "priority": pick.choice(["critical", "major", "minor"]),
                    "component": f"component{pick.randint(1, 2)}",
                    "milestone": f"milestone{pick.randint(1, 4)}",
                    "version": pick.choice(["1.0", "2.0"]),
                    "keywords": pick.choice(["", "", "crash", "docs", "speed"]),
                },
                days,
                changes,
            )
        )
    milestones = [(f"milestone{n}", prose(("milestone", n), 30), -60 * n) for n in range(1, 5)]
    app.run(
        "venv/bin/python",
        "-c",
        SEED,
        input=json.dumps({"milestones": milestones, "revisions": revisions, "tickets": tickets}),
    )
    return [
        ["/", "/wiki", "/wiki/WikiStart"],
        *(f"/wiki/{name}" for name in names),
        *(f"/ticket/{n}" for n in range(1, TICKETS + 1)),
    ]


def serve(app):
    app.spawn(
        "venv/bin/tracd",
        "--single-env",
        "--hostname",
        "127.0.0.1",
        "--port",
        app.backend_port,
        "site",
        address=app.backend_port,
    )
    return app.proxy()
