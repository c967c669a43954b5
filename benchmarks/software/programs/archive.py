"""Apache's mod_autoindex over a finite archive, with no symlinks and files beside each page."""

import os
import random

from benchmarks.software.programs import autoindex
from benchmarks.software.prose import prose

PORT = 18206
PACKAGES, IS_PUBLIC, serve = autoindex.PACKAGES, autoindex.IS_PUBLIC, autoindex.serve


def build(app):
    pick, real = random.Random(1), ["/"]
    for project in (prose(("project", n), 2).lower().replace(" ", "-") for n in range(20)):
        real.append(f"/{project}/")
        for version in autoindex.VERSIONS:
            base = f"/{project}/{version}/"
            files = {
                f"{project}-{version}-{system}.{kind}": "x" * pick.randint(500, 9000)
                for system in ("linux", "macos", "windows")
                for kind in ("tar.gz", "tar.gz.asc")
            }
            files["release-notes.html"] = (
                f"<title>{project} {version} release notes</title><p>{prose(base, 90)}"
            )
            (folder := app.home / f"www{base}").mkdir(parents=True)
            for name, text in files.items():
                (folder / name).write_text(text)
                os.utime(folder / name, (when := pick.randint(1_500_000_000, 1_700_000_000), when))
            real += [base, base + "release-notes.html"]
    return real
