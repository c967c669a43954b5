"""django-scheduler: year, three-month, month, week and day views of one calendar.

Its "previous" and "next" links stop two years from today. One event recurs for ever, and the
pages of the other 30 are real. Its templates show an event in a pop-up and never link the
event's page, so one of them is overridden to make the title a link. The rest are stock.
"""

import datetime
import json
import random

from benchmarks.software.prose import prose

PORT = 18205
PACKAGES = []
EVENTS = 30
SETTINGS = """
SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "calendar", ["127.0.0.1"], "urls"
TIME_ZONE, STATIC_URL, STATIC_ROOT = "UTC", "/static/", "static"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions",
                  "django.contrib.staticfiles", "schedule"]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware",
              "django.middleware.common.CommonMiddleware",
              "django.middleware.csrf.CsrfViewMiddleware",
              "django.contrib.auth.middleware.AuthenticationMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates",
              "DIRS": ["templates"], "APP_DIRS": True,
              "OPTIONS": {"context_processors": ["django.template.context_processors.request",
                                                 "django.contrib.auth.context_processors.auth"]}}]
"""
URLS = """
from django.contrib.auth.views import LoginView
from django.urls import include, path
urlpatterns = [path("accounts/login/", LoginView.as_view()), path("", include("schedule.urls"))]
"""
FILES = {
    "settings.py": SETTINGS,
    "urls.py": URLS,
    "templates/schedule/_event_title.html": (
        '<a class="title" href="{{ occurrence.event.get_absolute_url }}">{{ occurrence.title }}</a>'
    ),
    "templates/registration/login.html": (
        '{% extends "base.html" %}{% block body %}<form method="post">{% csrf_token %}'
        "{{ form }}<button>Log in</button></form>{% endblock %}"
    ),
}


def build(app):
    app.venv("django-scheduler==0.12.0", "Django==5.2.20", "gunicorn==27.0.1")
    for name, text in FILES.items():
        (app.home / name).parent.mkdir(parents=True, exist_ok=True)
        (app.home / name).write_text(text)
    pick = random.Random(3)
    today = datetime.datetime.combine(datetime.date.today(), datetime.time(), datetime.UTC)
    starts = [
        today + datetime.timedelta(days=day, hours=pick.randint(9, 18))
        for day in pick.sample(range(-270, 270), EVENTS)
    ]

    def event(n, start, **fields):
        return {
            "model": "schedule.event",
            "pk": n,
            "fields": {
                "calendar": 1,
                "title": prose(("event", n), 4),
                "description": prose(("about", n), 50),
                "start": start,
                "end": start + datetime.timedelta(hours=1),
                "created_on": today,
                "updated_on": today,
                **fields,
            },
        }

    seed = [
        {"model": "schedule.calendar", "pk": 1, "fields": {"name": "Town hall", "slug": "town"}},
        {
            "model": "schedule.rule",
            "pk": 1,
            "fields": {"name": "Weekly", "description": "Each week", "frequency": "WEEKLY"},
        },
        *(event(n, start) for n, start in enumerate(starts, 1)),
        event(EVENTS + 1, today + datetime.timedelta(days=-280, hours=19), rule=1),
    ]
    (app.home / "seed.json").write_text(json.dumps(seed, default=str))
    for command in (["migrate"], ["loaddata", "seed.json"], ["collectstatic", "--noinput"]):
        app.run("venv/bin/python", "-m", "django", *command, "--settings", "settings")
    return [f"/event/{n}/" for n in range(1, EVENTS + 1)]


def serve(app):
    app.spawn(
        "venv/bin/gunicorn",
        "--bind",
        f"127.0.0.1:{app.backend_port}",
        "--workers",
        2,
        "--no-control-socket",
        "--env",
        "DJANGO_SETTINGS_MODULE=settings",
        "django.core.wsgi:get_wsgi_application()",
        address=app.backend_port,
    )
    return f"location /static/ {{ root {app.home}; }} {app.proxy()}"
