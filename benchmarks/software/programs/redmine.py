"""Redmine: issues, wiki pages, news and forum topics.

They lie under queries, activity, a calendar and a Gantt chart.
"""

import json
import os
import random

from benchmarks.software.filler import PEOPLE, body, comment, title
from benchmarks.software.prose import prose

PORT = 18216
PACKAGES = ["redmine", "redmine-sqlite", "puma"]
ISSUES, PAGES, NEWS, TOPICS = 90, 35, 15, 35
SEED = """
data = JSON.parse(STDIN.read)
ActionMailer::Base.perform_deliveries = false
Setting.notified_events = []
Redmine::DefaultData::Loader.load("en")
users = data["people"].to_h { |name| [name, User.new(firstname: name.capitalize, lastname: "Doe",
  mail: "#{name}@example.invalid").tap { |u| u.login = name; u.save! }] }
project = Project.create!(name: "Alpha", identifier: "alpha", description: data["about"],
  enabled_module_names: Setting.default_projects_modules)
users.each_value { |user|
  Member.create!(project: project, user: user, roles: [Role.givable.first]) }
versions = %w[1.0 2.0].map { |name| project.versions.create!(name: name) }
categories = %w[Core Docs Web].map { |name| project.issue_categories.create!(name: name) }
data["issues"].each_with_index do |(who, subject, text, days, notes), n|
  User.current = users[who]
  issue = Issue.create!(project: project, tracker: Tracker.all[n % 3],
    author: users[who], subject: subject, description: text, start_date: days.days.ago,
    fixed_version: versions[n % 2],
    category: categories[n % 3], assigned_to: users.values[n % 5])
  issue.update_columns(created_on: days.days.ago)
  notes.each { |by, note| issue.journals.create!(user: users[by], notes: note,
    created_on: (days - 1).days.ago) }
  issue.reload.tap { |i| i.init_journal(users[who]) }
    .update!(status: IssueStatus.find_by(name: "Closed")) if n % 3 == 0
end
data["pages"].each do |name, texts|
  page = WikiPage.create!(wiki: project.reload.wiki, title: name,
    content: WikiContent.new(text: texts[0], author: users["ada"]))
  texts.drop(1).each { |text| page.content.reload.update!(text: text, author: users["bob"]) }
end
data["news"].each { |name, text| project.news.create!(title: name, description: text,
  author: users["ada"]) }
board = project.boards.create!(name: "Help", description: "Ask here")
topics = data["topics"].map do |subject, posts|
  topic = board.messages.create!(subject: subject, content: posts[0][1], author: users[posts[0][0]])
  posts.drop(1).each { |by, text| board.messages.create!(parent: topic, subject: "RE: #{subject}",
    content: text, author: users[by]) }
  topic.id
end
puts JSON.generate(WikiPage.order(:id).map { |page| "/projects/alpha/wiki/#{page.title}" } +
  topics.map { |id| "/boards/1/topics/#{id}" })
"""


def rails(app):
    return {
        "cwd": "/usr/share/redmine",
        "env": {
            **os.environ,
            "RAILS_ENV": "production",
            "RAILS_SERVE_STATIC_FILES": "1",
            "LANG": "C.UTF-8",
            "DATABASE_URL": f"sqlite3:{app.home}/site.db",
            "SCHEMA": f"{app.home}/schema.rb",
        },
    }


def build(app):
    app.run("bin/rake", "db:migrate", **rails(app))
    pick = random.Random(6)
    names = [title("wiki", n, 2).replace(" ", "_") for n in range(PAGES)]
    pages = [("Wiki", ["h1. Welcome\n\n" + "".join(f"* [[{name}]]\n" for name in names[:10])])]
    for n, name in enumerate(names):
        parts = [
            f"h1. {name.replace('_', ' ')}",
            body("wiki", n),
            *(prose((n, k), 25) for k in range(pick.randint(0, 3))),
        ]
        pages.append((name, ["\n\n".join(parts[:k]) for k in range(2, len(parts) + 1)]))

    def said(*seed):
        return [(pick.choice(PEOPLE), comment(*seed, k)) for k in range(pick.randint(0, 4))]

    made = app.run(
        "bin/rails",
        "runner",
        SEED,
        **rails(app),
        input=json.dumps(
            {
                "people": PEOPLE,
                "about": prose("about"),
                "pages": pages,
                "news": [(title("news", n), body("news", n)) for n in range(NEWS)],
                "issues": [
                    (
                        pick.choice(PEOPLE),
                        title("issue", n, 6),
                        body("issue", n),
                        365 - 4 * n,
                        said("issue", n),
                    )
                    for n in range(ISSUES)
                ],
                "topics": [
                    (title("topic", n, 5), [("ada", body("topic", n)), *said("topic", n)])
                    for n in range(TOPICS)
                ],
            }
        ),
    )
    home, *others = json.loads(made.splitlines()[-1])
    return [
        [home, "/projects/alpha/wiki"],
        *others,
        "/projects/alpha",
        *(f"/issues/{n + 1}" for n in range(ISSUES)),
        *(f"/news/{n + 1}" for n in range(NEWS)),
    ]


def serve(app):
    app.spawn(
        "puma",
        "-b",
        f"tcp://127.0.0.1:{app.backend_port}",
        "-t",
        "2:2",
        "config.ru",
        address=app.backend_port,
        **rails(app),
    )
    return app.proxy()
