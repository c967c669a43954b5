"""public-inbox: a mailing list's messages, also shown in threads, under date-paged lists."""

import datetime
import email.policy
import email.utils
import os
import random
from email.message import EmailMessage

from benchmarks.software.filler import PEOPLE, body, comment, title

PORT = 18213
PACKAGES = ["public-inbox", "libplack-perl", "libsearch-xapian-perl", "libdbd-sqlite3-perl", "git"]
START = "/dev/"
THREADS = 80
SEED = """
use PublicInbox::Config; use PublicInbox::InboxWritable; use PublicInbox::Eml;
my $im = PublicInbox::InboxWritable->new(PublicInbox::Config->new->lookup_name('dev'))->importer(0);
$im->add(PublicInbox::InboxWritable::eml_from_path($_)) for sort glob 'mail/*';
$im->done;
"""


def mails(threads, to):
    """Threads whose replies mostly quote what they answer."""
    pick, start = random.Random(3), datetime.datetime(2025, 6, 1, tzinfo=datetime.UTC)
    for n in range(threads):
        thread = []
        for k in range(pick.choice([1, 1, 2, 3, 4, 5])):
            mail, who = EmailMessage(email.policy.default), pick.choice(PEOPLE)
            when = start + datetime.timedelta(
                days=5 * n, hours=7 * k, seconds=pick.randint(0, 9999)
            )
            mail["From"], mail["To"], mail["Date"] = (
                f"{who.title()} <{who}@example.invalid>",
                to,
                email.utils.format_datetime(when),
            )
            mail["Subject"] = "Re: " * bool(k) + title("thread", n, 6)
            mail["Message-ID"] = (
                f"<{when:%Y%m%d%H%M%S}.{pick.randint(1000, 99999)}-{who}@example.invalid>"
            )
            text = comment(n, k) if k else body("thread", n)
            if k:
                parent = pick.choice(thread)
                mail["In-Reply-To"] = mail["References"] = parent["Message-ID"]
                if pick.random() < 0.7:
                    text = (
                        "".join(f"> {line}\n" for line in parent.get_content().splitlines())
                        + "\n"
                        + text
                    )
            mail.set_content(text, cte="8bit")
            thread.append(mail)
            yield mail


def environment(app):
    return {**os.environ, "HOME": str(app.home)}


def build(app):
    app.run(
        "public-inbox-init",
        "-V2",
        "dev",
        app.home / "dev",
        f"{app.origin}/dev",
        "dev@example.invalid",
        env=environment(app),
    )
    (app.home / "mail").mkdir()
    every = list(mails(THREADS, "dev@example.invalid"))
    for n, mail in enumerate(every):
        (app.home / f"mail/{n:04}").write_bytes(mail.as_bytes())
    app.run("perl", "-e", SEED, env=environment(app))
    return [f"/dev/{mail['Message-ID'].strip('<>')}/" for mail in every]


def serve(app):
    app.spawn(
        "public-inbox-httpd",
        "-W0",
        "-l",
        f"127.0.0.1:{app.backend_port}",
        env=environment(app),
        address=app.backend_port,
    )
    return app.proxy()
