"""Mezzanine: a content management system with a tree of pages and a section of news.

Each page and each news item is real. Some pages are in no menu, and only their parent links them.
"""

import json
import random

from benchmarks.software.filler import FOREIGN, body, title

PORT = 18234
PACKAGES = []
PAGES, NEWS = 100, 45
SETTINGS = """
DEBUG, ALLOWED_HOSTS, SECRET_KEY, NEVERCACHE_KEY = False, ["127.0.0.1"], "cms", "never"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}
"""
SEED = """
import datetime, json, pathlib
from django.contrib.auth.models import User
from mezzanine.blog.models import BlogCategory, BlogPost
from mezzanine.pages.models import RichTextPage

seed, pages, real = json.loads(pathlib.Path("seed.json").read_text()), [], []
RichTextPage.objects.create(title="News", slug="blog")
for name, text, parent, is_in_menus in seed["pages"]:
    above = None if parent is None else pages[parent]
    pages.append(page := RichTextPage.objects.create(title=name, content=text, parent=above,
        in_menus=([2] if above else [1, 2, 3]) if is_in_menus else []))
    real.append(page.get_absolute_url())
    if not is_in_menus:
        above.content += f'<p><a href="{real[-1]}">{name}</a></p>'
        above.save()
user = User.objects.create(username="ada")
for n, (name, text, category) in enumerate(seed["news"]):
    when = datetime.datetime(2022, 1, 10, 12, tzinfo=datetime.UTC) + datetime.timedelta(17 * n)
    post = BlogPost.objects.create(title=name, content=text, user=user, publish_date=when)
    post.categories.add(BlogCategory.objects.get_or_create(title=category)[0])
    real.append(post.get_absolute_url())
pathlib.Path("pages.json").write_text(json.dumps(real))
"""


def _paragraphs(kind, n):
    return "".join(f"<p>{each}</p>" for each in body(kind, n).split("\n\n"))


def build(app):
    app.venv("Mezzanine==6.1.1", "Django==4.2.30", "gunicorn==27.0.1")
    app.run("venv/bin/mezzanine-project", "cms", ".")
    app.write("cms/local_settings.py", SETTINGS)
    pick, pages = random.Random(34), []
    for n in range(PAGES):
        parent = None if n < 5 else pick.randrange(5 if n < 25 else 25)
        pages.append((title("cms", n, 2), _paragraphs("cms", n), parent, n < 25 or n % 3 > 0))
    categories = ["Events", "Press", "Jobs", FOREIGN[3]]
    news = [
        (title("news", n), _paragraphs("news", n), pick.choice(categories)) for n in range(NEWS)
    ]
    app.write("seed.json", json.dumps({"pages": pages, "news": news}))
    for command in ["migrate"], ["shell", "-c", SEED], ["collectstatic", "--noinput"]:
        app.run("venv/bin/python", "manage.py", *command)
    return json.loads((app.home / "pages.json").read_text())


def serve(app):
    options = ["-b", f"127.0.0.1:{app.backend_port}", "-w", 2, "--no-control-socket"]
    app.spawn("venv/bin/gunicorn", *options, "cms.wsgi", address=app.backend_port)
    return f"location /static/ {{ root {app.home}; }} {app.proxy()}"
