"""The report's lists that hold no findings. Those that do are declared with their checks."""

from sitecrawler.output.report.listing import Topic

PAGES = {
    "pages": Topic(
        "All pages",
        "page",
        ("Page@", "Title", "Clicks from the start", "Bytes", "Inlinks"),
        table="pages --fields inlinks",
    ),
    "slow": Topic("Slowest pages", "page", ("Page@", "Seconds until its response began")),
    "large": Topic("Largest pages", "page", ("Page@", "Bytes of HTML")),
}
