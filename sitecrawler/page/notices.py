"""Recognises maintenance notices, challenges and the like by their words, in the main languages."""

import re

from sitecrawler.page.document import Document, once_a_page

_MOST_WORDS = 150
_MOST_CHARACTERS = 1500
_MOST_TITLE_WORDS = 5
_TITLE_PARTS = re.compile(r" [-|:\u2013\u2014·»] ")
# These two are searched for in lower case, which is several times as quick as IGNORECASE.
_DOWNTIME = re.compile(
    r"(?:under(?:going)?|for|scheduled|planned|temporary|site) maintenance|maintenance mode"
    r"|^\W*maintenance\W*$|(?:temporarily|briefly|currently) (?:unavailable|offline|down)"
    r"|service unavailable|be (?:right )?back (?:soon|shortly)|be right back|back (?:soon|shortly)"
    r"|try again (?:later|shortly|in a)|too many requests|establishing a database|bad gateway"
    r"|waiting room|you are (?:now )?in (?:line|(?:the|a) queue)|your (?:place|position) in"
    r"|wartungs(?:arbeiten|modus)|vorübergehend nicht|gleich wieder|warteschlange|warteraum"
    r"|en maintenance|maintenance en cours|(?:momentanément|temporairement) indisponible"
    r"|file d.attente|en mantenimiento|volvemos pronto|sala de espera|em manutenção"
    r"|in manutenzione|in onderhoud|onderhoudsmodus|przerwa techniczna|prace konserwacyjne"
    r"|технические работы|техническое обслуживание|временно недоступен|bak[ıi]m çal[ıi]şmas[ıi]"
    r"|メンテナンス中|维护中|維護中|系统维护|점검 ?중|تحت الصيانة",
    re.MULTILINE,
)
_CHALLENGE = re.compile(
    r"just a moment|captcha|are you (?:a )?(?:human|robot)|verify(?:ing)? (?:that )?you are"
    r"|checking your browser|attention required|unusual traffic"
    r"|(?:been|are|is|request) (?:blocked|banned)"
)
# A bot challenge may say this, but so may a page that is closed to everyone.
_DENIAL = re.compile(r"access denied|zugriff verweigert|accès refusé|acceso denegado")
_SIGN_IN = (
    r"(?:log|sign)[-_ ]?[io]n|anmeld(?:en|ung)|einloggen|connexion|se connecter|inloggen|accedi"
    r"|iniciar[-_ ]sesi[oó]n|acceder|entrar|logga in|zaloguj(?: się)?|logowanie|giriş(?: yap)?"
    r"|войти|вход|ログイン|登录|로그인"
)
SAYS_SIGN_IN = re.compile(
    rf"(?<![a-z])(?:user|wp|do|member)?(?:{_SIGN_IN})(?![a-z])", re.IGNORECASE
)
_CONTROL = re.compile(r"<(?:form|button)\b", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(r"type\s*=\s*[\"']?password", re.IGNORECASE)
_CHOICE = re.compile(
    r"cookie|consent|\bage\b|\b(?:18|21)\b.{0,12}(?:older|years|jahre|ans|años)|over (?:18|21)\b"
    r"|(?:accept|agree to) (?:the|our) terms|(?:choose|select|pick) (?:a|your) ",
    re.IGNORECASE,
)


@once_a_page
def tells_of_downtime(page: Document) -> bool:
    return _says(_DOWNTIME, page) or is_titled(_DOWNTIME, page)


@once_a_page
def is_challenge(page: Document) -> bool:
    """Return whether a page reads like a test for robots, or a refusal that may be for them."""
    return page.word_count < 100 and (_says(_CHALLENGE, page) or _says(_DENIAL, page))


def tests_for_robots(page: Document) -> bool:
    return page.word_count < 100 and _says(_CHALLENGE, page)


def is_built_like_a_challenge(page: Document) -> bool:
    """Return whether a page has few words, and a script or a form. This holds in any language."""
    return page.word_count < 100 and (page.has_scripts or has_a_control(page))


@once_a_page
def has_a_control(page: Document) -> bool:
    return bool(_CONTROL.search(page.html))


def asks_for_a_password(page: Document) -> bool:
    return page.has_form and bool(_PASSWORD_FIELD.search(page.html))


def asks_for_a_choice(text: str) -> bool:
    """Return whether a short text asks for consent, an age, or a choice such as a language."""
    return text.count(" ") < _MOST_WORDS and bool(_CHOICE.search(text))


def is_empty(page: Document) -> bool:
    return not (page.word_count or page.title or page.links or page.pictures or page.has_scripts)


def is_titled(wording: re.Pattern[str], page: Document) -> bool:
    """Return whether a short part of the page's title has the wording.

    In the site's own template a notice may be long, but its title is still short.
    """
    parts = _TITLE_PARTS.split(page.title.lower())
    return any(part.count(" ") < _MOST_TITLE_WORDS and wording.search(part) for part in parts)


def _says(wording: re.Pattern[str], page: Document) -> bool:
    if len(page.blocks) > _MOST_CHARACTERS / 2:
        return False
    text = "\n".join([page.title, *page.blocks])
    is_short = len(text) < _MOST_CHARACTERS and text.count(" ") < _MOST_WORDS
    return is_short and bool(wording.search(text.lower()))
