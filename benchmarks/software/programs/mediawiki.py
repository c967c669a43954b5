"""MediaWiki on SQLite, with its default skin, index.php?title= URLs and no robots.txt.

Of 150 articles, 130 link to each other, 12 are listed only by a category, and 8 only by special
pages such as Special:AllPages. The articles, their talk pages and the main page are real.
"""

import os
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import quote
from xml.sax.saxutils import escape

from benchmarks.software import php
from benchmarks.software.prose import prose

PORT = 18201
PACKAGES = ["mediawiki", "php-sqlite3", *php.PACKAGES]
CODE = "/usr/share/mediawiki"
USERS = ["Admin", "Berit", "Carlos", "Dana"]
SETTINGS = """
$wgUsePathInfo = false;
$wgArticlePath = "/index.php?title=$1";
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
$wgJobRunRate = 0;
$wgMainCacheType = $wgParserCacheType = $wgMessageCacheType = $wgSessionCacheType = CACHE_ACCEL;
$wgEnableSidebarCache = true;
$wgCacheDirectory = __DIR__ . "/cache";
$wgUploadDirectory = __DIR__ . "/images";
$wgDBerrorLog = __DIR__ . "/errors.log";
$wgDebugLogGroups = array_fill_keys(["exception", "error", "fatal"], $wgDBerrorLog);
"""


def name(seed, words):
    return prose(("name", seed), words)


def bullets(titles):
    return "".join(f"* [[{title}]]\n" for title in titles)


def article(pick, title, links, categories):
    """The text of each revision: each later one adds a section or rewrites a paragraph."""

    def paragraph():
        return f"{prose(pick.random(), 35)} [[{pick.choice(links)}]]. {prose(pick.random(), 25)}."

    box = "".join(f"|-\n! {label}\n| {prose(pick.random(), 2)}\n" for label in ("Kind", "Origin"))
    head = f"{{| class=\"wikitable\"\n{box}|}}\n'''{title}''' is {prose(title, 30).lower()}."
    foot = "== See also ==\n" + bullets(links[:3])
    foot += "".join(f"[[Category:{each}]]\n" for each in categories)
    sections = [[prose(pick.random(), 2), paragraph()] for _ in range(2)]
    for _ in range(pick.randint(1, 6)):
        yield "\n\n".join([head, *(f"== {heading} ==\n{text}" for heading, text in sections), foot])
        if pick.random() < 0.5:
            sections.append([prose(pick.random(), 2), paragraph()])
        else:
            pick.choice(sections)[1] = paragraph()


def content(pick):
    """Each page's revisions by title, and the titles that are real."""
    titles, topics = [name(n, 2) for n in range(150)], [name(f"topic {n}", 2) for n in range(10)]
    linked, unlisted = titles[:130], titles[142:]
    redirects = {name(f"alias {n}", 2): pick.choice(linked) for n in range(8)}
    odd = [*redirects, *(name(f"missing {n}", 2) for n in range(10))]
    start = f"== Start here ==\n{bullets(linked[:8])}\nBrowse [[:Category:Topics|by topic]]."
    pages = {"Main Page": [f"{prose('main')}.\n\n{start}"]}
    for n, title in enumerate(titles):
        links = [linked[(n + 1) % len(linked)], *odd[n : n + 1], *pick.sample(linked, 5)]
        categories = [] if title in unlisted else pick.sample(topics, pick.randint(1, 2))
        pages[title] = list(article(pick, title, links, categories))
    for title in linked[::9]:
        posts = [
            f"{':' * n}{prose((title, n), 30)}. [[User:{user}|{user}]]\n"
            for n, user in enumerate(pick.sample(USERS, 2))
        ]
        pages[f"Talk:{title}"] = [f"== Sources ==\n{posts[0]}", "== Sources ==\n" + "".join(posts)]
    real = list(pages)
    pages.update(
        {f"Category:{topic}": [f"{prose(topic, 20)}.\n[[Category:Topics]]"] for topic in topics}
    )
    pages.update({alias: [f"#REDIRECT [[{title}]]"] for alias, title in redirects.items()})
    return {**pages, "Category:Topics": ["All topics."]}, real


def dump(pick, pages):
    """An export file. Its dates end today, so that Special:RecentChanges has entries."""
    now = datetime.now(UTC)
    yield '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"'
    yield ' version="0.11" xml:lang="en">'
    for title, texts in pages.items():
        yield f"<page><title>{title}</title>"
        if title == "Main Page":
            ages = [-1]  # Newer than the installer's, which it has to replace.
        else:
            ages = sorted(pick.sample(range(60, 700 * 1440), len(texts)), reverse=True)
        for text, age in zip(texts, ages, strict=True):
            date = now - timedelta(minutes=age)
            yield (
                f"<revision><timestamp>{date:%Y-%m-%dT%H:%M:%SZ}</timestamp>"
                f"<contributor><username>{pick.choice(USERS)}</username></contributor>"
                f"<comment>{prose(pick.random(), 4) if pick.random() < 0.6 else ''}</comment>"
                f"<model>wikitext</model><format>text/x-wiki</format>"
                f"<text>{escape(text)}</text></revision>"
            )
        yield "</page>"
    yield "</mediawiki>"


def build(app):
    settings = app.home / "LocalSettings.php"

    def maintain(script, *argv):
        environment = {**os.environ, "MW_CONFIG_FILE": str(settings)}
        php.run(app, f"{CODE}/maintenance/{script}.php", *argv, env=environment)

    maintain(
        "install",
        "--dbtype=sqlite",
        f"--dbpath={app.home}/data",
        f"--confpath={app.home}",
        f"--server={app.origin}",
        "--scriptpath=",
        "--skins=Vector",
        f"--pass={os.urandom(12).hex()}",
        "Field Notes",
        USERS[0],
    )
    settings.write_text(settings.read_text() + SETTINGS)
    for user in USERS[1:]:
        maintain("createAndPromote", user, os.urandom(12).hex())
    pick = random.Random(1)
    pages, real = content(pick)
    (app.home / "dump.xml").write_text("\n".join(dump(pick, pages)))
    maintain("importDump", "--username-prefix=old", app.home / "dump.xml")
    maintain("rebuildrecentchanges")
    maintain("runJobs")
    maintain("initSiteStats", "--update")
    targets = [[f"/index.php?title={quote(title.replace(' ', '_'), safe=':')}"] for title in real]
    targets[0] += ["/", "/index.php"]
    return targets


def serve(app):
    scripts = php.serve(app, MW_CONFIG_FILE=app.home / "LocalSettings.php")
    return f"root {CODE}; index index.php; {scripts}"
