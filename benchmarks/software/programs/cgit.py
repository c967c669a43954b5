"""cgit over one repository.

Each file, folder, log and diff can be seen at each commit and on each branch. The commits and
the newest version of each file are real.
"""

import os
import random

from benchmarks.software.prose import prose

PORT = 18204
PACKAGES = ["cgit", "fcgiwrap", "git"]
COMMITS, FILES = 60, 40
FOLDERS = ["", "docs/", "src/", "src/core/", "src/net/", "tests/"]


def build(app):
    pick, work = random.Random(2), app.home / "project"
    app.run("git", "init", "-q", "-b", "master", work)

    def git(*argv, n=0):
        name, date = prose(("author", n % 4), 2).title(), f"{1700000000 + n * 400000} +0000"
        who = {"NAME": name, "EMAIL": f"{name.split()[0].lower()}@example.invalid", "DATE": date}
        env = {
            f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER")
            for field, value in who.items()
        }
        return app.run(
            "git", *argv, cwd=work, env={"PATH": os.environ["PATH"], "HOME": str(app.home), **env}
        )

    names = [prose(("file", n), 2).lower().replace(" ", "_") for n in range(FILES)]
    paths = [f"{pick.choice(FOLDERS)}{name}.{pick.choice(['c', 'h', 'txt'])}" for name in names]
    files = {}
    for n in range(COMMITS):
        for path in pick.sample(sorted(files), min(len(files), pick.randint(1, 2))):
            at = pick.randrange(len(files[path]))
            files[path][at : at + 1] = [
                prose((path, n, line), 8) for line in range(pick.randint(1, 4))
            ]
        for path in paths[2 * n : 2 * n + 2]:
            files[path] = [prose((path, line), 8) for line in range(pick.randint(15, 50))]
        for path, lines in files.items():
            (work / path).parent.mkdir(parents=True, exist_ok=True)
            (work / path).write_text("\n".join(lines) + "\n")
        git("add", ".")
        git("commit", "-q", "-m", prose(("subject", n), 6), "-m", prose(("body", n), 25), n=n)
        if n % 25 == 24:
            git("tag", "-a", f"v1.{n // 25}", "-m", prose(("release", n), 12), n=n)
    git("branch", "stable", "v1.1")
    (app.home / "cgitrc").write_text(
        "css=/cgit-css/cgit.css\nlogo=/cgit-css/cgit.png\nvirtual-root=/\n"
        f"repo.url=project\nrepo.path={work}/.git\nrepo.desc={prose('project', 8)}\n"
    )
    # The newest commit is also shown with no id, and a branch's commits also under its name.
    head, *older = git("rev-list", "master").split()
    stable = git("rev-list", "stable").split()
    return [
        [f"/project/commit/?id={head}", "/project/commit/"],
        *(
            [
                f"/project/commit/?id={commit}",
                f"/project/commit/?h=stable&id={commit}",
                *["/project/commit/?h=stable"] * (commit == stable[0]),
            ]
            for commit in older
        ),
        *([f"/project/tree/{path}", f"/project/tree/{path}?id={head}"] for path in paths),
    ]


def serve(app):
    socket = app.home / "fcgiwrap.sock"
    app.spawn("/usr/sbin/fcgiwrap", "-c", 2, "-s", f"unix:{socket}", address=socket)
    return f"""location /cgit-css/ {{ alias /usr/share/cgit/; }}
        location ~ ^/(robots.txt|favicon.ico)$ {{ root /usr/share/cgit; }}
        location / {{ include /etc/nginx/fastcgi_params; fastcgi_pass unix:{socket};
            fastcgi_param SCRIPT_FILENAME /usr/lib/cgit/cgit.cgi; fastcgi_param PATH_INFO $uri;
            fastcgi_param HTTP_HOST $http_host; fastcgi_param CGIT_CONFIG {app.home}/cgitrc; }}"""
