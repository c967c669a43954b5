"""devpi-web: a package index with three teams, their projects and their releases.

The page of each release is real. Its description is the project's, with the release's own notes.
"""

import json
import random

from benchmarks.software.filler import PEOPLE, body, comment, title
from benchmarks.software.prose import prose

PORT = 18233
PACKAGES = []
PROJECTS = 60
INDEXES = ["ada/stable", "bob/tools", "cleo/research"]
VERSIONS = ["0.1.0", "0.2.0", "0.2.1", "1.0.0", "1.1.0", "2.0.0"]
SEED = """
import io, json, sys, tarfile
import httpx

indexes, releases = json.load(sys.stdin)
client = httpx.Client(base_url=sys.argv[1], trust_env=False, timeout=60,
    headers={"Accept": "application/json"})

# A token is much quicker to check than a password.
def log_in(user):
    answer = client.post("/+login", json={"user": user, "password": "made-up"}).raise_for_status()
    return user, answer.json()["result"]["password"]

root, owners = log_in("root"), {}
for index in indexes:
    user = index.split("/")[0]
    client.put(f"/{user}", json={"password": "made-up"}, auth=root).raise_for_status()
    owners[index] = log_in(user)
    client.put(f"/{index}", json={"bases": []}, auth=owners[index]).raise_for_status()
for index, fields in releases:
    stem, text = "{name}-{version}".format(**fields), fields["description"].encode()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(f"{stem}/README.rst")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    client.post(f"/{index}/", auth=owners[index],
        data={":action": "file_upload", "filetype": "sdist", **fields},
        files={"content": (f"{stem}.tar.gz", packed.getvalue())}).raise_for_status()
"""


def build(app):
    app.venv("devpi-server==6.22.0", "devpi-web==5.1.1")
    # Without root/pypi it mirrors nothing.
    app.run(
        "venv/bin/devpi-init", "--serverdir", "data", "--no-root-pypi", "--root-passwd", "made-up"
    )
    pick, releases, real = random.Random(33), [], []
    for n in range(PROJECTS):
        index, name = pick.choice(INDEXES), prose(("package", n), 2).lower().replace(" ", "-")
        about = {"name": name, "summary": title("package", n, 6), "author": pick.choice(PEOPLE)}
        about["license"] = pick.choice(["MIT", "BSD-3-Clause", "Apache-2.0"])
        for version in VERSIONS[: pick.choice([1, 1, 2, 2, 3, 4, 6])]:
            text = f"{body('package', n)}\n\nNew in {version}: {comment(name, version)}"
            releases.append((index, {**about, "version": version, "description": text}))
            real.append([f"/{index}/{name}/{version}"])
        real[-1] += [f"/{index}/{name}/{alias}" for alias in ("latest", "stable")]
    serve(app)
    backend = f"http://127.0.0.1:{app.backend_port}"
    app.run("venv/bin/python", "-c", SEED, backend, input=json.dumps([INDEXES, releases]))
    return real


def serve(app):
    options = ["--host", "127.0.0.1", "--port", app.backend_port, "--threads", 8, "--offline-mode"]
    app.spawn("venv/bin/devpi-server", "--serverdir", "data", *options, address=app.backend_port)
    return app.proxy()
