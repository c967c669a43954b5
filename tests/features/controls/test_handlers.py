"""The URL of an event handler is worked out only where nothing about it is unknown."""

import json
import random

import pytest

from sitecrawler.features.controls.budget import Budget
from sitecrawler.features.controls.handlers import VALUE, Handlers
from sitecrawler.features.controls.scan import controls_of
from sitecrawler.page.job import Job

SCRIPT = """
function jump(menu) { var to = menu.options[menu.selectedIndex].value; if (to) { visit(to) } }
var visit = function (url) { top.location.replace(url + '.html') }
function again(n) { again(n) }
"""


def effect_of(code):
    return Handlers(lambda: [SCRIPT], Budget()).effect_of(code, {VALUE: "v"})


@pytest.mark.parametrize(
    "code, targets",
    [
        ("window.location = '/a'; return false", ["/a"]),
        ('parent.frames[1].location.href="/a?b=" + 7 + "&c"', ["/a?b=7&c"]),
        (r"location.assign('\/caf\u00e9')", ["/café"]),
        ("if (a) location = '/a'; else location = '/b'", ["/a", "/b"]),
        ("var u = '/a'; u += '/b'; open(u)", ["/a/b"]),
        ("var u = '/a'; u += x; open(u)", []),
        ("location = '/y/' + $(this).val()", ["/y/v"]),
        ("jump(this)", ["v.html"]),
        ("location.href = '/a/' + id", []),
        ("location.href = '/a'.replace('a', 'b')", []),
        ("location.href == '/a'", []),
        ("xhr.open('GET', '/a')", []),
        ("alert(\"location='/a'\") // location='/b'", []),
        ("track('/a'); save('/b.php?id=1')", []),
        ("again(1)", []),
    ],
)
def test_targets(code, targets):
    assert effect_of(code).targets == targets


@pytest.mark.parametrize(
    "head, is_defined",
    [
        ("function act(to)", True),
        ("a = () => {}; app.act\n= (to) =>", True),
        ("myfunction act(to)", False),
        ("react = function (to)", False),
        ("act == function (to)", False),
    ],
)
def test_a_function_is_known_by_its_whole_name(head, is_defined):
    handlers = Handlers(lambda: [head + " { location = to }"], Budget())
    assert handlers.effect_of("act('/a')", {}).targets == ["/a"] * is_defined


@pytest.mark.parametrize("seed", range(3))
def test_any_sum_of_literals_gives_what_a_browser_would(seed):
    rng = random.Random(seed)
    for _ in range(200):
        parts = ["".join(rng.choices("a/+;,)'\"\\é😀 ", k=rng.randint(0, 6))) for _ in range(3)]
        code = "location = " + " + ".join(map(json.dumps, parts))
        assert effect_of(code).targets == ["".join(parts)]


@pytest.mark.parametrize("seed", range(3))
def test_any_markup_is_read_without_an_error(seed):
    rng = random.Random(seed)
    code = ["location=", "open(", "go(", "'/a'", "'", "\\ud800", "+", ")", "(", "[", "x=", "%", "²"]
    code += ["__doPostBack('g','Page$", "2')", "function go(a){", "}", "this.value", "http://["]
    tags = ["form", "form method=post", "select name=s", "option", "button", "a", "table", "script"]
    tags += ["input type=radio name", "input name=__VIEWSTATE", "div class=pager", "svg", "/a"]
    names = ["onclick", "onchange", "data-href", "value", "action", "href"]
    for _ in range(300):
        html = "".join(
            f'<{rng.choice(tags)} {rng.choice(names)}="{rng.choice(["", "javascript:"])}'
            f'{"".join(rng.choices(code, k=rng.randint(0, 5)))}">'
            + rng.choice(["", "2", "...", "Next", "Load more", "<!-- -->"])
            for _ in range(20)
        )
        job = Job(html.encode(), "http://a.test/", "text/html", 1000, tasks=[("", controls_of)])
        found = job.run().results[""]
        assert all(url.startswith("http") for url in (found.guesses if found else ()))
