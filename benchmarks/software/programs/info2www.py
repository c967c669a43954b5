"""info2www: manuals in Info format, where one script serves every node as ?(manual)node."""

import re
from pathlib import Path

from benchmarks.software.filler import body
from benchmarks.software.prose import prose

PORT = 18237
PACKAGES = ["info2www", "fcgiwrap"]
START = "/info"
MANUALS, CHAPTERS, SECTIONS = ["engine", "tools", "notes"], 8, 5


def _node(manual, name, up, text, menu):
    entries = "".join(f"* {each}::\n" for each in menu)
    listing = f"* Menu:\n\n{entries}" * bool(menu)
    return f"\x1f\nFile: {manual},  Node: {name},  Up: {up}\n\n{text}\n\n{listing}\n"


def _manual(app, manual):
    """Write one, and return the names of its nodes. A chapter has only a menu."""

    def name(*place):
        return "".join(filter(str.isalpha, prose((manual, place), 3)))

    chapters = {name(c): [name(c, s) for s in range(SECTIONS)] for c in range(CHAPTERS)}
    nodes = {"Top": _node(manual, "Top", "(dir)", prose(manual, 30), chapters)}
    for chapter, sections in chapters.items():
        nodes[chapter] = _node(manual, chapter, "Top", "", sections)
        for section in sections:
            nodes[section] = _node(manual, section, chapter, body(manual, len(nodes)), [])
    app.write(f"info/{manual}", "".join(nodes.values()))
    return nodes


def build(app):
    script = Path("/usr/lib/cgi-bin/info2www").read_text("latin-1")
    script = re.sub(r"(?ms)^@INFOPATH =\s*\(.*?\);", f'@INFOPATH = ("{app.home}/info");', script)
    app.write("info.cgi", re.sub(r"(?m)^\$CACHE = .*", '$CACHE = "";', script))
    (app.home / "info.cgi").chmod(0o755)
    menu = "".join(f"* {each}: ({each}).\n" for each in MANUALS)
    app.write("info/dir", _node("dir", "Top", "", "", []) + f"* Menu:\n\n{menu}")
    return [
        [f"/info?({manual}){node}", *[f"/info?({manual})"] * (node == "Top")]
        for manual in MANUALS
        for node in _manual(app, manual)
    ]


def serve(app):
    socket = app.home / "fcgiwrap.sock"
    app.spawn("/usr/sbin/fcgiwrap", "-c", 2, "-s", f"unix:{socket}", address=socket)
    return f"""location = /info {{ include /etc/nginx/fastcgi_params; fastcgi_pass unix:{socket};
            fastcgi_param SCRIPT_FILENAME {app.home}/info.cgi; }}
        location / {{ return 404; }}"""
