"""django-machina: a forum with categories, subforums, sticky topics and long threads.

Each forum and each page of each topic is real. A link to a post shows the page that it is on.
"""

import json
import random

from benchmarks.software.filler import PEOPLE, body, comment, title

PORT = 18231
PACKAGES = []
TOPICS = 150
SETTINGS = """
from machina import MACHINA_MAIN_STATIC_DIR, MACHINA_MAIN_TEMPLATE_DIR
SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "forum", ["127.0.0.1"], "urls"
STATIC_URL, STATIC_ROOT, STATICFILES_DIRS = "/static/", "static", [MACHINA_MAIN_STATIC_DIR]
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db",
                         "OPTIONS": {"timeout": 60, "transaction_mode": "IMMEDIATE"}}}
CACHES = {name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
          for name in ("default", "machina_attachments")}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
MACHINA_DEFAULT_AUTHENTICATED_USER_FORUM_PERMISSIONS = ["can_see_forum", "can_read_forum"]
LOGIN_URL = "/admin/login/"
INSTALLED_APPS = [
    *(f"django.contrib.{name}"
      for name in "admin auth contenttypes sessions messages staticfiles".split()),
    "mptt", "haystack", "widget_tweaks", "machina", "machina.apps.forum",
    *(f"machina.apps.forum_{name}" for name in '''conversation conversation.forum_attachments
      conversation.forum_polls feeds moderation search tracking member permission'''.split())]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware",
              "django.middleware.common.CommonMiddleware",
              "django.middleware.csrf.CsrfViewMiddleware",
              "django.contrib.auth.middleware.AuthenticationMiddleware",
              "django.contrib.messages.middleware.MessageMiddleware",
              "machina.apps.forum_permission.middleware.ForumPermissionMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
    "DIRS": [MACHINA_MAIN_TEMPLATE_DIR], "OPTIONS": {"context_processors": [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "machina.core.context_processors.metadata"]}}]
"""
URLS = """
from django.contrib import admin
from django.urls import include, path
urlpatterns = [path("admin/", admin.site.urls), path("", include("machina.urls"))]
"""
SEED = """
import json, pathlib
from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from machina.apps.forum.models import Forum
from machina.apps.forum_conversation.models import Post, Topic
from machina.apps.forum_permission.models import ForumPermission, UserForumPermission
from machina.conf.settings import TOPIC_POSTS_NUMBER_PER_PAGE as PER_PAGE

seed, forums, real = json.loads(pathlib.Path("seed.json").read_text()), [], []
with transaction.atomic():
    for right in ForumPermission.objects.filter(codename__in=["can_see_forum", "can_read_forum"]):
        UserForumPermission.objects.create(permission=right, anonymous_user=True, has_perm=True)
    for name, about, parent in seed["forums"]:
        above = None if parent is None else Forum.objects.get(pk=forums[parent].pk)
        forums.append(forum := Forum.objects.create(name=name, description=about, parent=above,
            type=Forum.FORUM_POST if above else Forum.FORUM_CAT))
        if above:
            url = reverse("forum:forum", args=[forum.slug, forum.pk])
            real.append([url, url + "?page=1"])
    for subject, where, kind, posts in seed["topics"]:
        forum, ids = Forum.objects.get(pk=forums[where].pk), []
        users = [User.objects.get_or_create(username=name)[0] for name, _ in posts]
        topic = Topic.objects.create(forum=forum, poster=users[0], subject=subject, type=kind,
            status=Topic.TOPIC_UNLOCKED)
        for user, (_, text) in zip(users, posts):
            ids.append(Post.objects.create(topic=topic, poster=user, content=text,
                subject="Re: " * bool(ids) + subject).pk)
        url = reverse("forum_conversation:topic", args=[forum.slug, forum.pk, topic.slug, topic.pk])
        for at in range(0, len(ids), PER_PAGE):
            real.append([*[url] * (at == 0), f"{url}?page={at // PER_PAGE + 1}",
                *(f"{url}?post={pk}" for pk in ids[at : at + PER_PAGE])])
pathlib.Path("pages.json").write_text(json.dumps(real))
"""


def build(app):
    app.venv(
        "django-machina==1.3.1",
        "Django==5.2.20",
        "django-haystack==3.4.0",
        "django-mptt==0.25.0",
        "gunicorn==27.0.1",
    )
    pick = random.Random(31)
    parents = [None, None, 0, 0, 0, 1, 1, 2]
    forums = [(title("forum", n, 2), title("about", n, 9), up) for n, up in enumerate(parents)]
    topics = []
    for n in range(TOPICS):
        replies = pick.randint(16, 50) if n % 15 == 7 else pick.choice([0, 0, 1, 2, 3, 5, 8])
        texts = [body("topic", n), *(comment("reply", n, k) for k in range(replies))]
        posts = [(pick.choice(PEOPLE), text) for text in texts]
        where, is_sticky = pick.choice([2, 2, 2, 3, 3, 4, 5, 6, 7]), n % 40 == 0
        topics.append((title("topic", n), where, int(is_sticky), posts))
    app.write("settings.py", SETTINGS)
    app.write("urls.py", URLS)
    app.write("seed.json", json.dumps({"forums": forums, "topics": topics}))
    for command in ["migrate"], ["shell", "-c", SEED], ["collectstatic", "--noinput"]:
        app.run("venv/bin/python", "-m", "django", *command, "--settings", "settings")
    return json.loads((app.home / "pages.json").read_text())


def serve(app):
    options = ["-b", f"127.0.0.1:{app.backend_port}", "-w", 2, "--no-control-socket"]
    site = ["--env", "DJANGO_SETTINGS_MODULE=settings", "django.core.wsgi:get_wsgi_application()"]
    app.spawn("venv/bin/gunicorn", *options, *site, address=app.backend_port)
    return f"location /static/ {{ root {app.home}; }} {app.proxy()}"
