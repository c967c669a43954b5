"""Roundup with its classic template: issues in a list that can be sorted, grouped and paged.

Each issue is real. The list leaves out resolved issues, so an open one mentions each of them.
"""

import json
import random

from benchmarks.software.filler import PEOPLE, body, comment, title

PORT = 18235
PACKAGES = []
ISSUES = 160
SEED = """
import json, sys
from roundup import date, instance

people, issues = json.load(sys.stdin)
db = instance.open("tracker").open("admin")
users = {name: db.user.create(username=name, roles="User") for name in people}
keywords = [db.keyword.create(name=name) for name in ("docs", "network", "größe")]
for n, (title, status, priority, messages) in enumerate(issues):
    db.setCurrentUser(messages[0][0])
    ids = [db.msg.create(author=users[name], content=text,
               date=date.Date("2024-01-01") + date.Interval(f"{2 * n + k}d"))
           for k, (name, text) in enumerate(messages)]
    db.issue.create(title=title, status=status, priority=priority, messages=ids,
        keyword=keywords[: n % 4])
db.commit()
"""
WSGI = """
from roundup.cgi.wsgi_handler import RequestDispatcher
application = RequestDispatcher("tracker")
"""


def build(app):
    app.venv("roundup==2.6.0", "gunicorn==27.0.1")
    # With mail_debug, mail goes to that file and is not sent.
    settings = f"tracker_web={app.origin}/,mail_domain=example.invalid,mail_host=127.0.0.1"
    settings += f",mail_debug={app.home}/mail.log"
    admin = "venv/bin/roundup-admin", "-i", "tracker"
    app.run(*admin, "install", "classic", "sqlite", settings)
    app.run(*admin, "initialise", "made-up")
    pick, issues = random.Random(35), []
    for n in range(ISSUES):
        texts = [body("issue", n), *(comment("note", n, k) for k in range(pick.randint(0, 4)))]
        texts += [f"This looks like issue{n}."] * (n % 8 == 1)
        status = "resolved" if n % 8 == 0 else pick.choice(["unread", "chatting", "in-progress"])
        priority = pick.choice(["critical", "urgent", "bug", "bug", "feature", "wish"])
        messages = [(pick.choice(PEOPLE), text) for text in texts]
        issues.append((title("issue", n), status, priority, messages))
    app.run("venv/bin/python", "-c", SEED, input=json.dumps([PEOPLE, issues]))
    app.write("wsgi.py", WSGI)
    return [f"/issue{n + 1}" for n in range(ISSUES)]


def serve(app):
    options = ["-b", f"127.0.0.1:{app.backend_port}", "-w", 2, "--no-control-socket"]
    app.spawn("venv/bin/gunicorn", *options, "wsgi", address=app.backend_port)
    return app.proxy()
