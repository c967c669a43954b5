"""Hugo in three languages, with a switcher, taxonomies, pagers, and short and long pages."""

import json
import random

from benchmarks.software.prose import prose

PORT = 18212
PACKAGES = ["hugo"]
PREFIXES = {"en": "", "de": "/de", "fr": "/fr"}
TAGS = ["garden", "kitchen", "travel", "music", "winter"]
LAYOUTS = {
    "baseof": """<!doctype html><html lang="{{ .Lang }}"><head><title>{{ .Title }} | Acme</title>
      <link rel="canonical" href="{{ .Permalink }}">
      {{ range .AllTranslations }}<link rel="alternate" hreflang="{{ .Lang }}"
        href="{{ .Permalink }}">{{ end }}</head>
      <body><nav><a href="{{ site.Home.RelPermalink }}">Acme</a>{{ range site.Sections }} <a
        href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}
      {{ range .Translations }} <a href="{{ .RelPermalink }}"
        hreflang="{{ .Lang }}">{{ .Language.LanguageName }}</a>{{ end }}</nav>
      <main><h1>{{ .Title }}</h1>{{ .Content }}{{ block "main" . }}{{ end }}</main>
        <footer>Made with Hugo</footer></body></html>""",
    "list": """{{ define "main" }}<ul>{{ range .Paginator.Pages }}<li><a
      href="{{ .RelPermalink }}">{{ .Title }}</a></li>{{ end }}</ul>
      {{ template "_internal/pagination.html" . }}{{ end }}""",
    "single": """{{ define "main" }}{{ with .Params.photo }}<img src="{{ . }}" alt="">{{ end }}
      {{ range .GetTerms "tags" }} <a href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}
      {{ with .NextInSection }} <a href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}{{ end }}""",
}
SECTIONS = {"posts": (24, 150), "photos": (20, 5), "team": (8, 3)}  # pages, and words on each


def build(app):
    real = []

    app.write(
        "config.json",
        json.dumps(
            {
                "baseURL": app.origin,
                "title": "Acme",
                "defaultContentLanguage": "en",
                "languages": {
                    "en": {"languageName": "English", "weight": 1},
                    "de": {"languageName": "Deutsch", "weight": 2},
                    "fr": {"languageName": "Français", "weight": 3},
                },
            }
        ),
    )
    for name, text in LAYOUTS.items():
        app.write(f"layouts/_default/{name}.html", text)
    for language, prefix in PREFIXES.items():
        app.write(
            f"content/_index.{language}.md",
            json.dumps({"title": prose(language, 2)}) + "\n" + prose((language, "home")),
        )
        real.append(prefix + "/")
        for section, (count, words) in SECTIONS.items():
            app.write(
                f"content/{section}/_index.{language}.md",
                json.dumps({"title": prose((language, section), 1)}) + "\n",
            )
            real.append(f"{prefix}/{section}/")
            for n in range(count):
                slug = prose((section, n), 2).lower().replace(" ", "-")
                # A person has one name in every language. All else is translated.
                head = {
                    "title": prose((section, n), 2).title()
                    if section == "team"
                    else prose((language, section, n), 3),
                    "date": f"2022-03-{n + 1:02}",
                }
                head |= (
                    {"tags": random.Random(n).sample(TAGS, 2)}
                    if section == "posts"
                    else {"photo": f"/img/{slug}.jpg"}
                )
                app.write(
                    f"content/{section}/{slug}.{language}.md",
                    json.dumps(head) + "\n" + prose((language, slug), words),
                )
                real.append(f"{prefix}/{section}/{slug}/")
    app.run("hugo", "--quiet")
    return real


def serve(app):
    return f"root {app.home}/public;"
