"""The anchors of sections: python -m benchmarks.anchors [FOLDER ...]

It reads the Python and PostgreSQL docs and each FOLDER of HTML files, such as Django's docs. Each
anchor is resolved as the HTML standard says, in a tree from another parser, and the text after its
target must begin with the heading's. Chromium then follows a sample, and can reach no host.
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path
from urllib.parse import quote

import lxml.html

from fixtures.browser import chromium
from fixtures.services import DOCUMENTATION
from sitecrawler.page.content.choosing import content_of
from sitecrawler.page.content.sections import sections_of
from sitecrawler.page.tree import PageTree

SAMPLE = 40
TEXT_AFTER = "(descendant::text() | following::text())[normalize-space()][position() < 100]"
# The text from the target on, and whether its beginning is in the window.
IN_THE_BROWSER = """() => {
    const target = document.querySelector(":target");
    if (!target) return ["", false];
    const range = document.createRange();
    range.selectNodeContents(document.body);
    range.setStartBefore(target);
    const top = target.getBoundingClientRect().top;
    return [range.toString().slice(0, 5000), top > -2 && top < innerHeight];
}"""


def sections_in(path):
    html = path.read_text(errors="replace")
    choice = content_of(page := PageTree(html))
    found = sections_of(choice, "http://site.test/", html, page=page) if choice else []
    return [section for section in found if section.headings]


def begins_with(text, heading):
    return re.sub(r"[\W_]", "", text).startswith(re.sub(r"[\W_]", "", heading))


def text_at(tree, fragment):
    targets = tree.xpath("//*[@id=$x]", x=fragment) or tree.xpath("//a[@name=$x]", x=fragment)
    return "".join(targets[0].xpath(TEXT_AFTER)) if targets else ""


def leads_there_in(browser, path, section):
    browser.goto("about:blank")
    browser.goto(f"{path.as_uri()}#{quote(section.anchor)}")
    text, is_in_view = browser.evaluate(IN_THE_BROWSER)
    return is_in_view and begins_with(text, section.headings[-1])


def check(root, browser):
    """Print the counts for a folder, and return how many anchors are wrong."""
    counts, anchored = Counter(), []
    for path in sorted(root.resolve().rglob("*.html")):
        if not (sections := sections_in(path)):
            continue
        tree = lxml.html.fromstring(path.read_bytes(), parser=lxml.html.HTMLParser(encoding="utf8"))
        for section in sections:
            if not section.anchor:
                counts["none"] += 1
            elif begins_with(text_at(tree, section.anchor), section.headings[-1]):
                anchored.append((path, section))
            else:
                counts["wrong"] += 1
                print(f"  wrong: {path}#{section.anchor} for {section.headings[-1]!r}")
    sample = random.Random(0).sample(anchored, min(SAMPLE, len(anchored)))
    followed = sum(leads_there_in(browser, *each) for each in sample)
    print(
        f"{root}: {len(anchored):,} anchors lead to their headings, {counts['wrong']} do not, and "
        f"{counts['none']:,} headings have none. In Chromium, {followed} of {len(sample)} do."
    )
    return counts["wrong"] + len(sample) - followed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    roots = [*DOCUMENTATION.values(), *parser.parse_args().folders]
    with chromium() as browser:
        browser.route(re.compile("^https?:"), lambda route: route.abort())
        wrong = sum(check(root, browser) for root in roots)
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
