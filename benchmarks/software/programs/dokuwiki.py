"""DokuWiki with its default template and doku.php?id= URLs, open to read and closed to edit.

It has 120 pages in namespaces, with old revisions and media files. Ten of them are listed only by
its own indexes, such as ?do=index. Each page's current text is real.
"""

import json
import random
import shutil
from pathlib import Path

from benchmarks.software import php
from benchmarks.software.prose import prose

PORT = 18209
PACKAGES = ["dokuwiki", *php.PACKAGES]
CODE = "/usr/share/dokuwiki"
NAMESPACES = [
    "guide",
    "guide:setup",
    "guide:admin",
    "reference",
    "reference:formats",
    "projects",
    "projects:archive",
    "team",
]
FOLDERS = [
    "attic",
    "cache",
    "index",
    "locks",
    "log",
    "media",
    "media_attic",
    "media_meta",
    "meta",
    "pages",
    "tmp",
]
PREPEND = "<?php define('DOKU_MAIN_CONF', __DIR__ . '/conf/'); define('DOKU_CONF', DOKU_MAIN_CONF);"
LOCAL = """<?php
$conf['title'] = 'Field Notes';
$conf['savedir'] = dirname(__DIR__) . '/data';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['updatecheck'] = $conf['dnslookups'] = $conf['sitemap'] = 0;
$conf['fetchsize'] = $conf['jquerycdn'] = 0;
"""
# DokuWiki saves only at the present time, so dated revisions are written as its own files.
FILL = f"""<?php
require 'prepend.php';
define('NOSESSION', true);
require '{CODE}/inc/init.php';
$content = json_decode(file_get_contents('content.json'), true);
function logged($date, $type, $id, $user, $summary, $size) {{
    return implode("\\t", [$date, '127.0.0.1', $type, $id, $user, $summary, '', $size]) . "\\n";
}}
foreach ($content['media'] as $n => $id) {{
    io_makeFileDir($file = mediaFN($id));
    $picture = imagecreate(640, 400);
    imagecolorallocate($picture, 15 * $n, 120, 200);
    str_ends_with($id, '.png') ? imagepng($picture, $file)
        : file_put_contents($file, "%PDF-1.4\\n% $id\\n%%EOF\\n");
    $line = logged(filemtime($file), 'C', $id, 'berit', 'created', filesize($file));
    foreach ([mediaMetaFN($id, '.changes'), $conf['media_changelog']] as $log)
        io_saveFile($log, $line, true);
}}
foreach ($content['revisions'] as [$age, $id, $user, $summary, $text]) {{
    $date = time() - $age;
    $before = file_exists(wikiFN($id)) ? strlen(file_get_contents(wikiFN($id))) : 0;
    foreach ([wikiFN($id), wikiFN($id, $date)] as $file) {{
        io_saveFile($file, $text);
        touch($file, $date);
    }}
    $line = logged($date, $before ? 'E' : 'C', $id, $user, $before ? $summary : 'created',
        strlen($text) - $before);
    foreach ([metaFN($id, '.changes'), $conf['changelog']] as $log) io_saveFile($log, $line, true);
}}
"""


def texts(pick, page, links, media):
    """The text of each revision: each later one adds a section or rewrites a paragraph."""

    def paragraph():
        return f"{prose(pick.random(), 35)} [[:{pick.choice(links)}]]. {prose(pick.random(), 25)}."

    head = f"====== {prose(page, 3)} ======\n\n{prose(('lead', page), 30)}.\n\n{media}"
    foot = f"<code>\n{prose(('code', page), 5)}\n</code>\n\n===== See also =====\n\n" + "".join(
        f"  * [[:{link}]]\n" for link in links
    )
    sections = [[prose(pick.random(), 2), paragraph()] for _ in range(2)]
    for _ in range(pick.randint(1, 5)):
        yield "\n\n".join(
            [head, *(f"===== {heading} =====\n\n{text}" for heading, text in sections), foot]
        )
        if pick.random() < 0.5:
            sections.append([prose(pick.random(), 2), paragraph()])
        else:
            pick.choice(sections)[1] = paragraph()


def content(pick):
    def name(n):
        return (
            f"{NAMESPACES[n % len(NAMESPACES)]}:{prose(('name', n), 2).lower().replace(' ', '_')}"
        )

    leaves, starts = [name(n) for n in range(111)], [f"{each}:start" for each in NAMESPACES]
    linked, missing = leaves[:-10], [name(n) for n in range(200, 206)]
    media = [f"{name(300 + n)}.{'pdf' if n % 4 == 3 else 'png'}" for n in range(16)]
    links = {"start": starts}
    links.update({start: linked[n :: len(starts)] for n, start in enumerate(starts)})
    links.update(
        {page: pick.sample(linked, 4) + missing[n : n + 1] for n, page in enumerate(leaves)}
    )
    shown = {
        page: "{{{{:{}{}|{}}}}}".format(file, "?300" * file.endswith("png"), prose(file, 3))
        for page, file in zip(linked[::5], media, strict=False)
    }
    revisions = []
    for page in links:
        history = list(texts(pick, page, links[page], shown.get(page, "")))
        ages = sorted(pick.sample(range(3600, 700 * 86400), len(history)), reverse=True)
        revisions += [
            [
                age,
                page,
                pick.choice(["berit", "carlos", "dana"]),
                prose(pick.random(), 4) * (pick.random() < 0.6),
                text,
            ]
            for age, text in zip(ages, history, strict=False)
        ]
    return list(links), {"media": media, "revisions": sorted(revisions, reverse=True)}


def build(app):
    conf = app.home / "conf"
    for folder in conf, *(app.home / "data" / each for each in FOLDERS):
        folder.mkdir(parents=True)
    for default in Path("/etc/dokuwiki").iterdir():
        if default.is_file() and not default.is_symlink():
            shutil.copy(default, conf)
    (conf / "local.php").write_text(LOCAL)
    (conf / "acl.auth.php").write_text("*\t@ALL\t1\n*\t@user\t8\n")
    (conf / "users.auth.php").write_text("")
    (app.home / "prepend.php").write_text(PREPEND)
    pages, seed = content(random.Random(3))
    (app.home / "content.json").write_text(json.dumps(seed))
    php.run(app, input=FILL)
    php.run(
        app,
        f"{CODE}/bin/indexer.php",
        "-q",
        settings={"auto_prepend_file": app.home / "prepend.php"},
    )
    return [[f"/doku.php?id={page}", *["/", "/doku.php"] * (page == "start")] for page in pages]


def serve(app):
    scripts = php.serve(app, {"auto_prepend_file": app.home / "prepend.php"})
    return f"root {CODE}; index index.php; {scripts}"
