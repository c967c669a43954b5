"""MoinMoin 2: wiki items with revisions, subitems and tags.

Its tools are path prefixes, such as /+history/NAME.
"""

import json
import random

from benchmarks.software.filler import body, title
from benchmarks.software.prose import prose

PORT = 18214
PACKAGES = []
PAGES = 110
SEED = """
import json, sys
from moin.app import create_app

client = create_app().test_client()
for name, text, tags, why in json.load(sys.stdin):
    answer = client.post(f"/+modify/{name}",
        query_string={"itemtype": "default", "contenttype": "text/x.moin.wiki;charset=utf-8",
                      "template": ""},
        data={"content_form_data_text": text, "comment": why,
              "meta_form_tags": tags, "meta_form_name": name,
              "meta_form_summary": "", "meta_form_acl": "None"})
    assert answer.status_code == 302, (name, answer.status_code, answer.text[-900:])
"""


def build(app):
    app.venv("moin==2.0.0b5", "gunicorn==23.0.0")
    app.run("venv/bin/moin", "create-instance")
    config = app.home / "wikiconfig.py"
    original = config.read_text()
    # An open wiki, as Moin's mostly are. Its ACL lines are replaced, whatever they say.
    config.write_text(
        original
        + "\nfor _, acl in Config.acl_mapping:\n"
        + "    acl.update(before='', default='All:read,write,create')\n"
    )
    app.run("venv/bin/moin", "index-create")
    pick = random.Random(9)
    names = [title("page", n, 2) for n in range(PAGES)]
    names = [f"{names[n % 10]}/{name}" if n >= 70 else name for n, name in enumerate(names)]
    edits = [
        (
            "Home",
            "= Welcome =\n"
            + prose("welcome")
            + "\n"
            + "".join(f" * [[{name}]]\n" for name in names[:10]),
            "",
            "",
        )
    ]
    for n, name in enumerate(names):
        text, tags = (
            f"{body('page', n)}\n\nSee [[{pick.choice(names)}]].",
            ",".join(pick.sample(["howto", "faq", "draft", "größe"], n % 3)),
        )
        for k in range(pick.randint(1, 3)):
            edits.append((name, text, tags, prose((n, k, "why"), 4)))
            text += "\n\n" + prose((n, k), 25)
    app.run("venv/bin/python", "-c", SEED, input=json.dumps(edits))
    return [["/", "/Home"], *(f"/{name}" for name in names)]


def serve(app):
    app.spawn(
        "venv/bin/gunicorn",
        "-b",
        f"127.0.0.1:{app.backend_port}",
        "-w",
        2,
        "moin.app:create_app()",
        address=app.backend_port,
    )
    # Its own robots.txt, less a Crawl-delay that would make a crawl take hours.
    return f"""{app.proxy()}
        location = /robots.txt {{ proxy_pass http://127.0.0.1:{app.backend_port};
        sub_filter_types text/plain; sub_filter "Crawl-delay: 20" ""; }}"""
