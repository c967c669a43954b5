"""Apache's mod_autoindex over a download archive.

It has ?C=N;O=D sort links, "latest" symlinks and a symlink loop.
"""

import os
import random

from benchmarks.software.prose import prose

PORT = 18207
PACKAGES = ["apache2-bin", "media-types"]
IS_PUBLIC = True  # Apache will not serve as root, so another user has to read its files.
PROJECTS = ["anvil", "bellows", "chisel", "drill", "easel", "forge"]
VERSIONS = ["1.0", "1.1", "1.2", "2.0", "2.1"]


def build(app):
    pick, root, real = random.Random(1), app.home / "www", ["/"]

    def put(path, text):
        file = root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        os.utime(file, (when := pick.randint(1_500_000_000, 1_700_000_000), when))

    for project in PROJECTS:
        real.append(f"/{project}/")
        for version in VERSIONS:
            base = f"/{project}/{version}/"
            put(
                base + "notes.html",
                f"<title>{project} {version} release notes</title>"
                f"<h1>{project} {version}</h1><p>{prose(base, 90)}",
            )
            put(base + "SHA256SUMS.txt", prose(base, 5))
            for system in ("linux", "macos", "windows"):
                for cpu in ("amd64", "arm64"):
                    put(
                        f"{base}{system}/{project}-{version}-{cpu}.tar.gz",
                        "x" * pick.randint(500, 9000),
                    )
            # A release is named by its number. Under "latest" it would do too, but not under both.
            for page in ("", "notes.html", "linux/", "macos/", "windows/"):
                real.append(
                    [base + page] + [f"/{project}/latest/{page}"] * (version == VERSIONS[-1])
                )
        (root / project / "latest").symlink_to(VERSIONS[-1])
    (root / "pub").symlink_to(".")  # Mirrors have such a link, for old URLs.
    return real


def serve(app):
    modules = "".join(
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
        for name in ("mpm_event", "authz_core", "mime", "dir", "autoindex")
    )
    (app.home / "httpd.conf").write_text(f"""{modules}
        ServerName 127.0.0.1
        Listen 127.0.0.1:{app.backend_port}
        User nobody
        Group nogroup
        PidFile {app.home}/httpd.pid
        ErrorLog {app.home}/httpd.log
        TypesConfig /etc/mime.types
        DocumentRoot {app.home}/www
        Options Indexes FollowSymLinks
        IndexOptions FancyIndexing VersionSort HTMLTable \
            NameWidth=* DescriptionWidth=* Charset=UTF-8
        """)
    app.spawn(
        "/usr/sbin/apache2",
        "-d",
        app.home,
        "-f",
        "httpd.conf",
        "-DFOREGROUND",
        address=app.backend_port,
    )
    return app.proxy()
