"""django-oscar with Whoosh: products in nested categories, with paging, facets and reviews."""

import json
import random

from benchmarks.software.prose import prose

PORT = 18217
PACKAGES = []
PRODUCTS = 150
CATEGORIES = [
    "Books > Fiction > Crime",
    "Books > Fiction > Fantasy",
    "Books > Science",
    "Clothing > Coats",
    "Clothing > Shoes",
    "Home > Kitchen > Pans",
    "Home > Garden",
]
SETTINGS = """
import oscar
from oscar.defaults import *
SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF, SITE_ID = "shop", ["127.0.0.1"], "urls", 1
STATIC_URL, STATIC_ROOT, MEDIA_URL, MEDIA_ROOT = "/static/", "static", "/media/", "media"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db",
                         "OPTIONS": {"timeout": 60, "transaction_mode": "IMMEDIATE"}}}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine",
    "PATH": "index"}}
HAYSTACK_SIGNAL_PROCESSOR = "haystack.signals.BaseSignalProcessor"
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "sorl.thumbnail"]
AUTHENTICATION_BACKENDS = ["oscar.apps.customer.auth_backends.EmailBackend"]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware",
              "django.middleware.common.CommonMiddleware",
              "django.middleware.csrf.CsrfViewMiddleware",
              "django.contrib.auth.middleware.AuthenticationMiddleware",
              "django.contrib.messages.middleware.MessageMiddleware",
              "oscar.apps.basket.middleware.BasketMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates",
    "APP_DIRS": True, "OPTIONS": {"context_processors": [
    "django.template.context_processors.request", "django.template.context_processors.i18n",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "oscar.apps.search.context_processors.search_form",
    "oscar.apps.checkout.context_processors.checkout",
    "oscar.apps.communication.notifications.context_processors.notifications",
    "oscar.core.context_processors.metadata"]}}]
"""
URLS = """
from django.apps import apps
from django.urls import include, path
urlpatterns = [path("i18n/", include("django.conf.urls.i18n")),
    path("", include(apps.get_app_config("oscar").urls[0]))]
"""
SEED = """
import io, json, pathlib
from django.core.files.base import ContentFile
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.partner.models import Partner
from PIL import Image

partner, real = Partner.objects.create(name="Warehouse"), []
for n, item in enumerate(json.loads(pathlib.Path("seed.json").read_text())):
    kind, _ = ProductClass.objects.get_or_create(name=item["kind"])
    product = Product.objects.create(product_class=kind, title=item["title"],
        description=item["text"], upc=str(5000000 + n))
    product.categories.add(create_from_breadcrumbs(item["category"]))
    product.stockrecords.create(partner=partner, partner_sku=product.upc,
        price=item["price"], num_in_stock=item["stock"])
    Image.new("RGB", (64, 64), (n, 255 - n, 90)).save(picture := io.BytesIO(), "JPEG")
    product.images.create(original=ContentFile(picture.getvalue(), f"{product.slug}.jpg"))
    for name, title, body, score in item["reviews"]:
        product.reviews.create(name=name, email="buyer@example.invalid", title=title,
            body=body, score=score, status=1)
    real.append(product.get_absolute_url())
pathlib.Path("products.json").write_text(json.dumps(real))
"""


def build(app):
    app.venv(
        "django-oscar==4.2.1",
        "Django==5.2.20",
        "django-haystack==3.4.0",
        "django-treebeard==7.0.3",
        "sorl-thumbnail==13.5.0",
        "Whoosh==2.7.4",
        "gunicorn==27.0.1",
    )
    pick = random.Random(5)
    products = [
        {
            "title": prose(("product", n), 3),
            "text": prose(("about", n)),
            "category": pick.choice(CATEGORIES),
            "kind": pick.choice(["standard", "premium", "budget", "used"]),
            "price": f"{pick.randint(3, 90)}.99",
            "stock": pick.choice([0, 3, 12, 40]),
            "reviews": [
                (
                    prose((n, k, "name"), 1),
                    prose((n, k, "title"), 4),
                    prose((n, k), 30),
                    pick.randint(1, 5),
                )
                for k in range(pick.choice([0, 0, 1, 2]))
            ],
        }
        for n in range(PRODUCTS)
    ]
    for name, text in {
        "settings.py": SETTINGS,
        "urls.py": URLS,
        "seed.json": json.dumps(products),
    }.items():
        (app.home / name).write_text(text)
    for command in (
        ["migrate"],
        ["shell", "-c", SEED],
        ["rebuild_index", "--noinput"],
        ["collectstatic", "--noinput"],
    ):
        app.run("venv/bin/python", "-m", "django", *command, "--settings", "settings")
    return json.loads((app.home / "products.json").read_text())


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
    return f"""location ~ ^/(static|media)/ {{ root {app.home}; }}
        {app.proxy()}"""
