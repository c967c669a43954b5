"""django-photologue: galleries of photos, with lists and archives by year, month and day.

Each photo and each gallery is real. Some photos have no caption, and some are in no gallery.
"""

import json
import random

from benchmarks.software.filler import body, title

PORT = 18232
PACKAGES = []
PHOTOS, GALLERIES = 170, 24
SETTINGS = """
SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF, SITE_ID = "photos", ["127.0.0.1"], "urls", 1
MEDIA_URL, MEDIA_ROOT, TIME_ZONE = "/media/", "media", "UTC"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db",
                         "OPTIONS": {"timeout": 60, "transaction_mode": "IMMEDIATE"}}}
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sites",
                  "photologue", "sortedm2m"]
MIDDLEWARE = ["django.middleware.common.CommonMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
              "DIRS": ["templates"]}]
"""
URLS = """
from django.urls import include, path
urlpatterns = [path("", include("photologue.urls", namespace="photologue"))]
"""
# Photologue's own templates extend a frame that it leaves to the site.
BASE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{% block title %}{% endblock %}</title></head>
<body><nav><a href="{% url 'photologue:pl-gallery-archive' %}">Galleries</a>
<a href="{% url 'photologue:pl-photo-archive' %}">Photos</a></nav>
<div class="container">{% block content %}{% endblock %}</div></body></html>
"""
SEED = """
import datetime, io, json, pathlib
from django.core.files.base import ContentFile
from django.utils.text import slugify
from photologue.models import Gallery, Photo
from PIL import Image

seed, real, galleries = json.loads(pathlib.Path("seed.json").read_text()), [], []

def add(model, name, day, **fields):
    when = datetime.datetime(2021, 3, 1, 12, tzinfo=datetime.UTC) + datetime.timedelta(day)
    made = model.objects.create(title=name, slug=slugify(name), date_added=when, **fields)
    dated = f"/{model.__name__.lower()}/{when:%Y/%m/%d}/{made.slug}/"
    real.append([made.get_absolute_url(), dated])
    return made

for name, day, text in seed["galleries"]:
    galleries.append(add(Gallery, name, day, description=text))
for n, (name, day, text, homes) in enumerate(seed["photos"]):
    Image.new("RGB", (320, 240), (n, 255 - n, 90)).save(picture := io.BytesIO(), "JPEG")
    photo = add(Photo, name, day, caption=text, image=ContentFile(picture.getvalue(), f"{n}.jpg"))
    for home in homes:
        galleries[home].photos.add(photo)
pathlib.Path("pages.json").write_text(json.dumps(real))
"""


def build(app):
    app.venv("django-photologue==3.20", "Django==5.2.20", "pillow==13.0.0", "gunicorn==27.0.1")
    pick = random.Random(32)
    days = sorted(pick.sample(range(1400), GALLERIES))
    galleries = [(title("album", n, 3), day, body("album", n)) for n, day in enumerate(days)]
    photos = []
    for n in range(PHOTOS):
        homes = pick.sample(range(GALLERIES), pick.choice([0, 1, 1, 1, 1, 1, 1, 2]))
        day = days[homes[0]] + pick.randint(0, 2) if homes else pick.randrange(1400)
        name = f"IMG_{4100 + n}" if n % 10 == 0 else title("photo", n, 3)
        caption = "" if n % 5 == 0 else body("photo", n).split("\n")[0]
        photos.append((name, day, caption, homes))
    app.write("settings.py", SETTINGS)
    app.write("urls.py", URLS)
    app.write("templates/base.html", BASE)
    app.write("seed.json", json.dumps({"galleries": galleries, "photos": photos}))
    for command in ["migrate"], ["shell", "-c", SEED]:
        app.run("venv/bin/python", "-m", "django", *command, "--settings", "settings")
    return json.loads((app.home / "pages.json").read_text())


def serve(app):
    options = ["-b", f"127.0.0.1:{app.backend_port}", "-w", 2, "--no-control-socket"]
    site = ["--env", "DJANGO_SETTINGS_MODULE=settings", "django.core.wsgi:get_wsgi_application()"]
    app.spawn("venv/bin/gunicorn", *options, *site, address=app.backend_port)
    return f"location /media/ {{ root {app.home}; }} {app.proxy()}"
