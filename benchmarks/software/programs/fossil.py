"""Fossil: wiki pages, tickets, forum threads and check-ins.

They lie under timelines, histories, diffs and raw artifacts.
"""

import hashlib
import os
import random
import urllib.parse

from benchmarks.software.filler import PEOPLE, body, comment, title
from benchmarks.software.prose import prose

PORT = 18210
PACKAGES = ["fossil"]
PAGES, TICKETS, THREADS, FILES, COMMITS = 45, 40, 40, 15, 30


def environment(app):
    return {**os.environ, "HOME": str(app.home), "USER": "ada"}


def build(app):
    repo, work, pick = app.home / "site.fossil", app.home / "work", random.Random(7)

    def fossil(*argv, **options):
        return app.run("fossil", *argv, cwd=work, env=environment(app), **options)

    work.mkdir()
    fossil("init", "--project-name", "Alpha", "--date-override", "2025-01-01", repo)
    fossil("open", repo)
    for name in PEOPLE[1:]:
        fossil("user", "new", name, "", "made-up-password")
    # Anyone may read the forum (2) and see links (h). Without h, Fossil hides nearly all links
    # from robots.
    fossil("user", "capabilities", "nobody", "ghjorz2")
    names = ["Alpha", *(title("wiki", n, 2) for n in range(PAGES))]
    for n, name in enumerate(names):
        text = body("wiki", n) + "".join(
            f"\n\nSee [{each}]." for each in pick.sample(names[1:], 1 if n else 8)
        )
        for k in range(pick.randint(1, 3)):
            fossil("wiki", "commit" if k else "create", name, input=text)
            text += "\n\n" + prose((n, k, "edit"), 25)
    tickets = []
    for n in range(TICKETS):
        tickets.append(
            fossil(
                "ticket",
                "add",
                "title",
                title("ticket", n, 6),
                "icomment",
                body("ticket", n),
                "status",
                "Open",
                "type",
                pick.choice(["Code_Defect", "Documentation"]),
            ).split()[-1]
        )
        for k in range(pick.randint(0, 3)):
            fossil(
                "ticket",
                "change",
                tickets[-1],
                "icomment",
                comment("ticket", n, k),
                "status",
                pick.choice(["Open", "Fixed"]),
            )
    files = [
        f"{pick.choice(['', 'src/'])}{title('file', n, 2).lower().replace(' ', '_')}.txt"
        for n in range(FILES)
    ]
    (work / "src").mkdir()
    commits = []
    for n in range(COMMITS):
        path = work / files[n if n < FILES else pick.randrange(FILES)]
        path.write_text(
            f"{path.read_text() if path.exists() else body('file', n)}\n{prose((n, 'line'), 8)}\n"
        )
        fossil("addremove")
        commits.append(
            fossil(
                "commit",
                "--no-warnings",
                "-m",
                title("commit", n, 6),
                "--user-override",
                pick.choice(PEOPLE),
                "--date-override",
                f"2025-{2 + n // 4:02}-{1 + n % 4 * 7:02}",
            ).split()[-1]
        )
    # No command writes to the forum, so posts are put in as artifacts.
    threads = []
    for n in range(THREADS):
        posts = []
        for k in range(pick.randint(1, 4)):
            text = comment("post", n, k) if k else body("post", n)
            head = (
                f"G {posts[0]}\nI {pick.choice(posts)}"
                if k
                else "H " + title("post", n, 5).replace(" ", "\\s")
            )
            card = (
                f"D 2026-{1 + n // 4:02}-{1 + n % 4 * 7 + k:02}T10:00:00\n{head}\n"
                f"U {pick.choice(PEOPLE)}\nW {len(text.encode())}\n{text}\n"
            )
            (app.home / "post").write_text(f"{card}Z {hashlib.md5(card.encode()).hexdigest()}\n")
            fossil("test-content-put", app.home / "post")
            posts.append(hashlib.sha3_256((app.home / "post").read_bytes()).hexdigest())
        threads.append(posts)
    fossil("rebuild")

    def named(uuid, *pages):
        return [f"/{page}{uuid[:size]}" for page in pages for size in (10, 16, 64)]

    return [
        ["/", "/home", "/index", "/wiki?name=Alpha"],
        *(
            [
                f"/wiki?name={urllib.parse.quote(name)}",
                f"/wiki?name={urllib.parse.quote(name)}&p",
                f"/wiki/{name}",
            ]
            for name in names[1:]
        ),
        *(named(each, "tktview/", "tktview?name=", "info/") for each in tickets),
        # Any post's address shows its whole thread, and the forum's index links the newest.
        *(
            [url for post in posts for url in named(post, "forumpost/", "forumthread/", "info/")]
            for posts in threads
        ),
        *(named(each, "info/", "vinfo/", "ci/") for each in commits),
    ]


def serve(app):
    app.spawn(
        "fossil",
        "server",
        "--nojail",
        "--port",
        f"127.0.0.1:{app.backend_port}",
        "site.fossil",
        env=environment(app),
        address=app.backend_port,
    )
    return app.proxy()
