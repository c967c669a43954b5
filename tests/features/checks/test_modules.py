"""The modules that scripts import, in checks and in a WARC."""

import json

import pytest
from warcio import ArchiveIterator

from fixtures.pages import page
from fixtures.server import Reply
from sitecrawler.page.scripts import imports_in

IMPORT_MAP = {
    "imports": {
        "lit": "/vendor/lit.js",
        "addons/": "/vendor/addons/",
        "/js/hashed.js": "/js/hashed-123.js",
        "unused": "/vendor/unused.js",
    },
    "scopes": {"/old/": {"lit": "/vendor/lit-1.js"}},
}
HEAD = f"""<script type=importmap>{json.dumps(IMPORT_MAP)}</script>
<script type=module src=/js/app.js></script><link rel=modulepreload href=/js/early.js>
<script type=module>import "./js/inline.js"</script><script src=/js/classic.js></script>"""
SCRIPTS = {
    "/js/app.js": 'import "./menu.js"; import a from "lit"; // import "./comment.js"',
    "/js/menu.js": 'export * from "./deep/item.js"; import "addons/x.js"; import "./hashed.js"',
    "/js/deep/item.js": 'import "../app.js"; import "./gone.js"; import("./lazy.js")',
    "/js/deep/lazy.js": 'if (a) /x/.test(b); import("./late.js"); `import("./text.js")`',
    "/js/early.js": 'import{a}from"./after.js"',
    "/js/classic.js": 'import("./asked.js")',
    **dict.fromkeys(("/js/inline.js", "/js/after.js", "/js/asked.js", "/js/deep/late.js"), "1"),
    **dict.fromkeys(("/vendor/lit.js", "/vendor/lit-1.js", "/vendor/addons/x.js"), "1"),
    "/js/hashed-123.js": "1",
}
TYPE = {"Content-Type": "text/javascript"}
SITE = {path: Reply(script, headers=TYPE) for path, script in SCRIPTS.items()}
SITE["/"] = page("Home", head=HEAD)


@pytest.mark.parametrize("options", [{}, {"warc": "site.warc.gz"}])
def test_imported_modules_are_checked_and_archived(serve, crawl, options):
    server = serve(SITE)
    crawl.run(server.url, check="assets", **options)
    broken = [(row["url"], row["source"], row["kind"]) for row in crawl.table("broken")]
    assert broken == [(f"{server.url}/js/deep/gone.js", f"{server.url}/js/deep/item.js", "script")]
    outcomes = [outcome for outcome, _ in crawl.verdicts(server.url).values()]
    assert outcomes.count("broken") == 1 and "/js/comment.js" not in server.paths
    if not options:  # only what a browser surely loads is asked for
        unasked = SCRIPTS.keys() - set(server.paths)
        assert unasked == {"/js/asked.js", "/js/deep/late.js", "/vendor/lit-1.js"}
        return
    with (crawl.folder / "site.warc.gz").open("rb") as file:
        bodies = {
            each.rec_headers["WARC-Target-URI"]: each.content_stream().read().decode()
            for each in ArchiveIterator(file)
            if each.rec_type == "response"
        }
    assert {path: bodies.get(server.url + path) for path in SCRIPTS} == SCRIPTS
    assert all(server.counts[path] == 1 for path in SCRIPTS)


@pytest.mark.parametrize(
    "script",
    [
        "import a, * as from from 'm'",
        'import {\n a as b, // it\'s so\n c,\n} from "m" with {type: "json"}',
        "export{a as default}from'm'",
        "export * as ns from 'm'",
        "x = [...import(/* a chunk */ `m`, {})]",
        "/* import 'no' */ s = \"import 'no'\"; a.import('no'); import('no' + x); import 'm'",
        "s = `${ {a: `import 'no'`} } import 'no' ${import('m')}`; import(`./${no}`)",
        "r = /import 'no'[/`]/; n = a / 2 / b[0] / 'c'; import 'm'",
        "export { a }\nimport b from 'm'\nexport const from = 'no'",
    ],
)
def test_the_imports_of_a_script(script):
    assert list(imports_in(script)) == [("m", True)]
