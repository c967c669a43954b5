"""Mercurial's hgweb: files and changesets, under logs, graphs, annotations and diffs."""

import os
import random

from benchmarks.software.filler import PEOPLE, body, title
from benchmarks.software.prose import prose

PORT = 18211
PACKAGES = ["mercurial"]
FILES, COMMITS = 60, 90


def build(app):
    repo, pick = app.home / "repo", random.Random(2)

    def hg(*argv):
        return app.run("hg", "-R", repo, *argv, env={**os.environ, "HGENCODING": "utf-8"})

    app.run("hg", "init", repo)
    names = [
        f"{pick.choice(['', 'docs/', 'src/', 'src/core/'])}"
        f"{title('file', n, 2).lower().replace(' ', '_')}.txt"
        for n in range(FILES)
    ]
    for n in range(COMMITS):
        for k in (
            range(2 * n, 2 * n + 2)
            if 2 * n < FILES
            else pick.sample(range(FILES), pick.randint(1, 3))
        ):
            path = repo / names[k]
            path.parent.mkdir(parents=True, exist_ok=True)
            lines = (
                path.read_text().splitlines()
                if path.exists()
                else body("file", k).replace(" b", "\nb").splitlines()
            )
            lines.insert(pick.randint(0, len(lines)), prose((n, k), 8))
            path.write_text("\n".join(lines) + "\n")
        hg(
            "commit",
            "-A",
            "-u",
            pick.choice(PEOPLE),
            "-d",
            f"{1735700000 + n * 300000} 0",
            "-m",
            title("commit", n, 6),
        )
        if n % 30 == 20:
            hg("tag", "-u", "ada", "-d", f"{1735700001 + n * 300000} 0", f"v{n // 30 + 1}.0")
    commits = [
        line.split() for line in hg("log", "-T", "{node|short} {node} {rev} {tags}\n").splitlines()
    ]
    newest = [*commits[0], "default"]
    # hg serve itself answers 404 for a file whose name is not ASCII.
    return [
        *([f"/file/{rev}/{name}" for rev in newest] for name in names if name.isascii()),
        *([f"/rev/{rev}" for rev in each] for each in commits),
    ]


def serve(app):
    app.spawn(
        "hg",
        "serve",
        "-R",
        "repo",
        "-a",
        "127.0.0.1",
        "-p",
        app.backend_port,
        "--encoding",
        "utf-8",
        "-n",
        "Project",
        address=app.backend_port,
    )
    return app.proxy()
