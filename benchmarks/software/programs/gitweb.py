"""gitweb over three repositories. Its queries are separated by semicolons.

The commits and the newest version of each file are real. A commit's diff has its message too, so
either page will do, and a file will do at any commit since it last changed.
"""

import os
import random

from benchmarks.software.filler import PEOPLE, body, comment, title
from benchmarks.software.prose import prose

PORT = 18236
PACKAGES = ["git", "fcgiwrap", "libcgi-pm-perl"]
REPOSITORIES = {"engine": (50, 25), "tools": (25, 15), "notes": (10, 8)}  # Commits and files.
NEWEST = ["HEAD", "refs/heads/master"]


def _repository(app, name, commits, files):
    """Make one, and yield its real pages."""
    pick, work = random.Random(name), app.home / "repositories" / name

    def git(*argv, n=0):
        who = PEOPLE[n % len(PEOPLE)]
        date = f"{1700000000 + n * 400000} +0000"
        env = {"PATH": os.environ["PATH"], "HOME": str(app.home), "EMAIL": f"{who}@example.invalid"}
        for role in "AUTHOR", "COMMITTER":
            env |= {f"GIT_{role}_NAME": who, f"GIT_{role}_DATE": date}
        return app.run("git", *argv, cwd=work, env=env).strip()

    work.mkdir(parents=True)
    git("init", "-q", "-b", "master")
    (work / ".git/description").write_text(prose(name, 6))
    folders = ["", "doc/", "lib/", "lib/util/"]
    paths = [f"{pick.choice(folders)}{prose((name, n), 1).lower()}{n}.txt" for n in range(files)]
    ids, changed = [], {}
    for n in range(commits):
        path = paths[n] if n < files else pick.choice(paths)
        (work / path).parent.mkdir(parents=True, exist_ok=True)
        with (work / path).open("a") as file:
            print(body(name, n), file=file)
        git("add", ".")
        git("commit", "-q", "-m", title(name, n), "-m", comment(name, n), n=n)
        ids.append(git("rev-parse", "HEAD"))
        changed[path] = n
    page = f"/?p={name}/.git;a="
    for n, commit in enumerate(ids):
        names = [f";h={commit}", *["", *(f";h={ref}" for ref in NEWEST)] * (commit == ids[-1])]
        parents = ["", *[f";hp={ids[n - 1]}"] * (n > 0)]
        styles = ["", ";ds=sidebyside", ";ds=inline"]
        yield [
            *(f"{page}commit{h}" for h in names),
            *(f"{page}commitdiff{h}{hp}{ds}" for h in names for hp in parents for ds in styles),
        ]
    for path, n in changed.items():
        blob = git("rev-parse", f"HEAD:{path}")
        bases = [f";hb={base}" for base in [*NEWEST, *ids[n:]]]
        endings = [*(h + base for base in bases for h in (f";h={blob}", "")), f";h={blob}"]
        yield [f"{page}blob;f={path}{ending}" for ending in endings]


def build(app):
    app.write("gitweb.conf", f'$projectroot = "{app.home}/repositories";\n')
    return [page for name, size in REPOSITORIES.items() for page in _repository(app, name, *size)]


def serve(app):
    socket = app.home / "fcgiwrap.sock"
    app.spawn("/usr/sbin/fcgiwrap", "-c", 2, "-s", f"unix:{socket}", address=socket)
    return f"""location /static/ {{ root /usr/share/gitweb; }}
        location = / {{ include /etc/nginx/fastcgi_params; fastcgi_pass unix:{socket};
            fastcgi_param SCRIPT_FILENAME /usr/share/gitweb/gitweb.cgi;
            fastcgi_param HTTP_HOST $http_host;
            fastcgi_param GITWEB_CONFIG {app.home}/gitweb.conf; }}
        location / {{ return 404; }}"""
