from fixtures.server import Reply

APP = """<title>App</title><body><script>
fetch('/data').then(r => r.text()).then(text => document.body.append(text, document.cookie))
</script>"""


def test_a_cookie_that_chromium_rejects_costs_no_other_cookie_and_no_page(serve, crawl, browser):
    cookies = ["big=" + "x" * 4200, "__Host-id=1", "tab=a\tb", "good=1"]
    headers = {"Set-Cookie": "\r\nSet-Cookie: ".join(cookies)}
    data = Reply("Hello ", headers={"Content-Type": "text/plain", **headers})
    server = serve({"/": Reply(APP, headers=headers), "/data": data})
    crawl.run(server.url, **browser)
    content = crawl.contents(server.url)["/"]
    assert content.startswith("Hello ") and "good=1" in content
