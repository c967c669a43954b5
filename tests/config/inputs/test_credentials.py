import json

import pytest

from sitecrawler.config.inputs.cookies import read_cookies
from sitecrawler.config.inputs.headers import read_headers, to_send
from sitecrawler.config.scope import Scope
from sitecrawler.utils.errors import RefusedError

LATER = 4_000_000_000
SAVED = {"name": "sid", "value": "s3cret", "domain": ".site.test", "path": "/", "secure": True}


@pytest.fixture
def read(tmp_path):
    def cookies(content, codec="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (tmp_path / "cookies").write_bytes(text.encode(codec))
        found = read_cookies(str(tmp_path / "cookies"), Scope("https://app.site.test/", False))
        return [each.set_cookie for each in found]

    return cookies


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        f"# Netscape HTTP Cookie File\n\n.site.test\tTRUE\t/\tTRUE\t{LATER}\tsid\ts3cret\n",
        "#HttpOnly_.site.test\tTRUE\t/\tTRUE\t0\tsid\ts3cret\r\n.other.test\tTRUE\t/\tTRUE\t0\ta\tb",
        ".site.test\tTRUE\t/\tTRUE\t\tsid\ts3cret\n.site.test\tTRUE\t/\tTRUE\t5\told\tx\n",
        f"  .site.test   true   /   true   {LATER}.5   sid   s3cret  ",
        [SAVED | {"hostOnly": False, "expirationDate": LATER + 0.5, "sameSite": None}],
        [SAVED | {"expiry": LATER * 1000}, SAVED | {"domain": "site.test", "name": "elsewhere"}],
        {"cookies": [SAVED | {"expires": -1, "httpOnly": True}], "origins": []},
        [
            {"Host raw": "https://.site.test/", "Name raw": "sid", "Content raw": "s3cret"}
            | {"Expires": "At the end", "Expires raw": "0", "Send for raw": "true"}
        ],
    ],
)
def test_cookie_files(read, content, codec):
    http_only = "; HttpOnly" * ("httponly" in str(content).lower())
    assert read(content, codec) == ["sid=s3cret; Path=/; Domain=site.test; Secure" + http_only]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sid=s3cret; a=b", "line 1 does not have the seven fields"),
        ('[{"name": "sid", "value": "s3cret"', "not valid JSON"),
        ([{"name": "sid", "value": "s3cret"}], "cookie number 1 has no domain"),
        ([SAVED | {"domain": "other.test"}], "no cookie for this site. It has cookies for other"),
        ([SAVED | {"expires": 5}], "only expired cookies"),
        ([SAVED | {"value": "s3cret\r\nX: y"}], "control character in the cookie 'sid'"),
        ("", "no cookie for this site"),
    ],
)
def test_a_cookie_file_of_no_use_is_refused_and_not_shown(read, content, message):
    with pytest.raises(RefusedError, match=message) as refusal:
        read(content)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "texts",
    [
        ["Cookie: a=1; b=2", "X-Key: k:1"],
        ["cookie:a=1", "'x-key : k:1'", "COOKIE: b=2 "],
        ["GET / HTTP/1.1\r\nHost: site.test\r\nCookie: a=1; b=2\r\nIf-None-Match: x\r\nX-Key: k:1"],
        [":authority:\nsite.test\ncookie:\na=1; b=2\nx-key:\nk:1"],
        [":method\nGET\ncookie\na=1; b=2\nx-key\nk:1"],
    ],
)
def test_headers_as_they_are_copied(texts):
    headers = [header for text in texts for header in read_headers(text)]
    assert to_send(headers, "site.test")[0] == {"Cookie": "a=1; b=2", "X-Key": "k:1"}


@pytest.mark.parametrize(
    "text", ["s3cret", "Bearer s3cret:", "https://s3cret", "A: s3…cret", "A: \0"]
)
def test_a_bad_header_is_refused_and_not_shown(text):
    with pytest.raises(ValueError, match=r"must be a name|holds a") as refusal:
        read_headers(text)
    assert "s3" not in str(refusal.value)
