"""The public components in a Scrapy project that has nothing else of ours."""

from fixtures.pages import page
from fixtures.server import Reply, redirect

SPIDER = """
import tldextract
from scrapy.downloadermiddlewares import cookies

# Scrapy would download the public suffix list at the first cookie.
cookies._split_domain = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

class Plain(scrapy.Spider):
    name = "plain"
    custom_settings = {
        "DOWNLOADER_MIDDLEWARES": {
            "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": None,
            "sitecrawler.middlewares.redirects.RedirectMiddleware": 600,
        },
        "ITEM_PIPELINES": {"sitecrawler.pipelines.dedup.DedupPipeline": 100},
        "REDIRECT_MAX_TIMES": 3,
    }

    async def start(self):
        for path in self.paths.split():
            method = "POST" if "post" in path else "GET"
            headers = {"Authorization": "secret"}
            yield Request(self.site + path, method=method, headers=headers, errback=self.failed)

    def parse(self, response):
        hops = response.meta.get("redirect_times", 0)
        title = f"{response.css('title::text').get()} {hops} {response.request.method}"
        yield {"title": title, "content_hash": response.css("b::text").get()}

    def failed(self, failure):
        yield {"title": f"{failure.value.reason} {len(failure.value.chain)}"}
"""


def titles_of(paths, server, crawl, run_scrapy):
    crawl.write(SPIDER)
    arguments = ["-a", f"site={server.url}", "-a", f"paths={paths}", "-O", "pages.jsonl"]
    run_scrapy("runspider", "mine.py", *arguments)
    assert not (crawl.folder / "crawls").exists()
    return crawl.titles()


def test_the_redirect_middleware_counts_hops_and_names_loops(serve, crawl, run_scrapy):
    other = serve({"/": page("other")})
    site = {
        "/a": redirect("/b", 301),
        "/b": "<meta http-equiv=refresh content='0;url=/c'>",
        "/c": page("c"),
        "/loop": redirect("/back"),
        "/back": redirect("/loop"),
        "/x": redirect("/y"),
        "/y": redirect("/x"),
        **{f"/{n}": redirect(f"/{n + 1}") for n in range(9)},
        "/bounce": lambda hit: (
            page("in")
            if "ok=1" in hit.headers.get("Cookie", "")
            else redirect("/bounce", Set_Cookie="ok=1; Path=/bounce")
        ),
        "/post": redirect("/done", 303),
        "/done": page("done"),
        "/away": redirect(other.url),
        "/nowhere": Reply(status=302),
    }
    paths = "/a /loop /x /y /0 /bounce /post /away /nowhere"
    assert titles_of(paths, serve(site), crawl, run_scrapy) == [
        "c 2 GET",
        "done 1 GET",
        "in 1 GET",
        "missing_location 2",
        "other 1 GET",
        "redirect_limit 5",
        "redirect_loop 3",
        "redirect_loop 3",
    ]
    assert "Authorization" not in other.hits[0].headers


def test_the_dedup_pipeline_drops_only_repeated_hashes(serve, crawl, run_scrapy):
    hashes = {"/a": "<b>1</b>", "/b": "<b>1</b>", "/c": "<b>2</b>", "/d": "", "/e": ""}
    server = serve({path: page(body or "none", body=body) for path, body in hashes.items()})
    titles = titles_of(" ".join(hashes), server, crawl, run_scrapy)
    assert titles == ["<b>1</b> 0 GET", "<b>2</b> 0 GET", "none 0 GET", "none 0 GET"]
