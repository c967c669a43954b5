"""Signs a crawl in, and keeps it signed in.

The session comes from a form (`form.py`), a cookie file or a header. A downloader middleware holds
each response that may be a guest's until a known-good page shows whether the session is alive. If
it has ended, the crawl signs in again and repeats the request, so no other component sees that
response. A URL that proves to end the session is skipped. Start reading at `guard.py`.

A *guest* is a visitor who is not signed in.
"""

from sitecrawler.config.feature import Feature
from sitecrawler.config.options import SIGNING_IN, Option, line_of_text, url_or_path

_URL = Option("login_url", "URL", "sign in through this page's form", url_or_path)
_USER = Option(
    "login_user", "NAME", "as this user (password: SITECRAWLER_LOGIN_PASSWORD)", line_of_text
)

FEATURE = Feature(
    plugin=f"{__name__}.plugin.LoginPlugin",
    is_on=lambda arguments, config: arguments.credentials.claim_a_session,
    options={SIGNING_IN: [_URL, _USER]},
    reporter=f"{__name__}.report.LoginReporter",
    was_on=lambda notes: "credentials" in notes,
    needs=("actions",),
)
