"""Links that act when they are requested: sign out, delete, unsubscribe, add to cart."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import parse_qsl, unquote

from sitecrawler.utils.urls import parse_url

_SEPARATORS = re.compile(r"[\W_]+")


def _normalized(text: str) -> str:
    return _SEPARATORS.sub("", text.lower())


def _phrases(text: str) -> frozenset[str]:
    return frozenset(map(_normalized, text.split(",")))


_SIGN_OUT = _phrases(
    "log out, log off, sign out, sign off, log me out, sign me out, end session,"
    "abmelden, ausloggen,"
    "déconnexion, deconnexion, se déconnecter, se deconnecter, cerrar sesión, cerrar sesion,"
    "desconectar, desconectarse, terminar sessão, encerrar sessão, disconnetti, uitloggen,"
    "afmelden, logga ut, logg ut, log ud, wyloguj, wyloguj się, odhlásit, odhlasit,"
    "kirjaudu ulos, çıkış yap, oturumu kapat, выйти, выход, вийти, ログアウト, 退出登录, 登出,"
    "로그아웃, تسجيل الخروج"
)
_UNSUBSCRIBE = _phrases(
    "unsubscribe, unsub, abbestellen, se désabonner, désinscription, desinscription,"
    "desabonner, darse de baja, cancelar suscripción, descadastrar, disiscriviti, uitschrijven,"
    "отписаться, 配信停止, 退订"
)
_ADD = _phrases(
    "add to cart, add to basket, add to bag, add to wishlist, add to compare, add2cart,"
    "add2basket, cart add, basket add, in den warenkorb, ajouter au panier, añadir al carrito,"
    "anadir al carrito, agregar al carrito, adicionar ao carrinho, aggiungi al carrello,"
    "in winkelwagen, dodaj do koszyka, sepete ekle, в корзину, добавить в корзину,"
    "カートに入れる, カートに追加, 加入购物车, 장바구니 담기"
)
# These are ordinary words too, so they act only on something that the URL identifies.
_ON_AN_ITEM = _phrases(
    "delete, del, remove, destroy, trash, upvote, downvote, unfollow, löschen, loeschen,"
    "entfernen, supprimer, eliminar, borrar, excluir, apagar, elimina, rimuovi, verwijderen,"
    "usuń, usun, удалить, 削除, 删除, 삭제"
)
# These log out only as a link's whole text. In a path they may just mean an exit or a goodbye.
_LEAVE = _phrases("salir, sair, esci, çıkış, 退出")
# In German and Dutch one also "signs off" a dog or a car.
_AMBIGUOUS = _phrases("abmelden, afmelden")
_ALWAYS = _SIGN_OUT | _UNSUBSCRIBE | _ADD
_ANY_TEXT = _ALWAYS | _ON_AN_ITEM | _LEAVE
_OWNER = re.compile(
    r"^(?:user|customer|account|member|admin|session|auth|sso|saml|do|my|jspringsecurity)"
    r"|(?:all|now|user)$"
)
_CART = _phrases("cart, basket, bag, warenkorb, panier, carrito, carrinho, carrello, wishlist")
_CART_VERBS = _phrases("add, add item, add product, clear, empty, ajouter, hinzufuegen, agregar")
_ACCOUNT = _CART | _phrases(
    "account, accounts, my account, profile, user, users, me, settings, admin, konto, mein konto,"
    "benutzer, newsletter, session, auth"
)
_ITEM_NOUNS = (
    "(?:account|address|article|attachment|comment|entry|event|file|fromcart|image|item|message|msg"
    "|note|order|page|photo|post|product|record|reply|row|task|thread|topic|user)s?"
)
_VERB_AND_NOUN = re.compile(f"(?:delete|remove){_ITEM_NOUNS}|{_ITEM_NOUNS}(?:delete|remove)")
# Anywhere under these folders, a word is a topic.
MANUALS = re.compile(
    r"(?:api|java)?docs?|documentation|help|hilfe|aide|ayuda|faqs?|kb|manual|guides?|howto|learn"
    r"|tutorials?|(?:api)?reference|developers?|stable|latest|glossary|dictionary|commands|blob|tree"
)
# Directly under these a word is a topic too, but each may also be an app with links that act.
_SECTIONS = re.compile(
    r"support|wiki|blog|news|articles?|questions|tags?|tagged|categor(?:y|ies)|labels?|search"
    r"|browse|t|topics?|threads?"
)
_TOPIC_KEYS = _phrases(
    "q, s, query, search, term, keyword, tag, tags, topic, word, category, title"
)
VERB_KEYS = _phrases("action, do, op, act, a, mode, task, cmd, sa, route, r, main page")
_NAMES_THAT_ACT = _phrases("delete, del, remove, delete id, remove item, wpnonce")
_NO_ID_KEYS = _phrases("page, p, v, view, version, start, offset, limit")
_EXPLAINS = re.compile(
    r"\?$|\b(?:how|why|what|when|about|guide|(?:logg|sign)ing|wie|warum|comment|cómo|como)\b",
    re.IGNORECASE,
)
# This is a fast path: every link is tested, and nearly all have none of these words.
_HINT = re.compile(
    "|".join(map(re.escape, _ALWAYS | _ON_AN_ITEM | _CART | {"wpnonce", "buynow", "addproduct"}))
)
_BUYS = re.compile(r"add|buy|cart|basket|korb|panier|carr[ie]", re.IGNORECASE)
_SPECIAL_PAGE = re.compile(r"\b(?:e?sp[eé][cz]iaa?le?|служебная):(.*)", re.IGNORECASE)
_ID = re.compile(r"\d+|(?=.*\d)[0-9a-f]{8,}")
_ITEM_OR_TOKEN = re.compile(
    r"^\d|\d\d|\d[a-z]+\d|@|[^\W_]{24}|[b-df-hj-np-tv-xz]{6}", re.IGNORECASE
)
_VERSION = re.compile(r"v\d+|v?\d+(?:\.(?:\d+|x))+")
_DATED = re.compile(r"/(?:19|20)\d\d/\d\d?/")
_EXTENSION = re.compile(r"\.\w{2,6}$")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|do|action)$", re.IGNORECASE)
_LONGEST_PHRASE = 40
_LONGEST_CHOICE = 2  # of a value that is no token, such as a language


def acts(url: str, text: str = "") -> bool:
    """Return whether the link acts, going by the words of its address and of its text."""
    phrase = _phrase_of(text) if text else ""
    if phrase not in _ANY_TEXT and not _has_a_hint(url):
        return False
    address = _Address(url)
    if not address.segments and not address.pairs:  # a script's link, which may have any text
        return False
    if address.query_acts() or address.is_special_sign_out():
        return True
    if address.is_topic(phrase):
        return False
    if not address.pairs and len(address.segments) > 1 and _EXPLAINS.search(text):
        return False
    return address.path_acts() or address.suits(phrase)


def is_only_words(url: str) -> bool:
    """Return whether an address that `acts` names no item and has no token.

    Without cookies or credentials, a request for it then has no one and nothing to act on.
    """
    return _Address(url).is_only_words()


def is_main_logout_link(url: str, text: str) -> bool:
    """Return whether this is a logout link at the site's top level or in an account's folder."""
    return signs_out(url, text) and _ACCOUNT.issuperset(_Address(url).segments[:-1])


def signs_out(url: str, text: str) -> bool:
    """Return whether this is a logout link, which a site shows only to signed-in users."""
    words = map(_normalized, re.split(r"[/?&=.:]", unquote(parse_url(url).after_host)))
    return (says_sign_out(text) or any(map(_is_sign_out, words))) and acts(url, text)


def says_sign_out(text: str) -> bool:
    return may_act(text) and _phrase_of(text) in _SIGN_OUT


def may_act(text: str) -> bool:
    """Return whether a link's text is an action's. This is a quick test before `acts`."""
    return len(text) <= _LONGEST_PHRASE and _phrase_of(text) in _ANY_TEXT


def followed_actions(setting: str) -> str | None:
    """Return the regex of the action URLs to request all the same, or None for none."""
    value = setting.strip()
    if value.lower() in ("", "0", "false", "no", "off", "none"):
        return None
    return "" if value.lower() in ("1", "true", "yes", "on") else re.compile(value).pattern


@lru_cache(maxsize=4096)  # a new link is asked about twice
def _has_a_hint(url: str) -> bool:
    after_host = url.split("/", 3)[-1]  # quicker than `parse_url`, and every link passes here
    return bool(_HINT.search(_normalized(unquote(after_host))))


@lru_cache(maxsize=4096)
def _phrase_of(text: str) -> str:
    """Return the text normalized, without the name in "Log out (ann)" or "Not Ann? Log out"."""
    return _normalized(re.sub(r"^.*\?(?=.*\w)|[(\[]\s*\S+\s*[)\]]\s*$", "", text))


def _is_sign_out(word: str) -> bool:
    return word in _SIGN_OUT or _OWNER.sub("", word) in _SIGN_OUT


class _Address:
    """A URL split into normalized words, with the rules that tell whether it acts."""

    def __init__(self, url: str) -> None:
        parts = parse_url(url).with_route_as_path
        self._url = f"{parts.path}?{parts.query}"
        self._path = unquote(parts.path).partition(";")[0]
        self._has_parameters = ";" in parts.path
        self.segments = [
            _normalized(_EXTENSION.sub("", each)) for each in self._path.split("/") if each
        ]
        pairs = parse_qsl(parts.query.replace(";", "&"), keep_blank_values=True)
        self.pairs = [(_normalized(name), value) for name, value in pairs if name[:4] != "utm_"]
        self._words = [word for word in self.segments if not _ID.fullmatch(word)]
        self._has_id = len(self._words) < len(self.segments)
        self._names_an_item = self._has_id or any(
            name.endswith(("id", "token", "key"))
            or (_ID.fullmatch(value) and name not in _NO_ID_KEYS)
            for name, value in self.pairs
        )

    def is_only_words(self) -> bool:
        parts = [each for each in self._path.split("/") if each]
        named = [part for part in parts if not _VERSION.fullmatch(part)]
        if self._has_parameters or any(map(_ITEM_OR_TOKEN.search, named)):
            return False
        values = {_normalized(value) for _, value in self.pairs if not value.startswith("/")}
        if any(map(_is_sign_out, self.segments)):  # it needs a session or a token, not an item
            return all(len(value) <= _LONGEST_CHOICE and not value.isdigit() for value in values)
        has_an_object = len(parts) > 1 and self.segments[-2] in _ON_AN_ITEM | _CART_VERBS | _ALWAYS
        return not (has_an_object or self._follows_an_item(parts)) and values <= _ANY_TEXT | {""}

    def _follows_an_item(self, parts: list[str]) -> bool:
        """Return whether the last word follows a slug or a name, as in /projects/apollo/delete."""
        if len(parts) < 3 or _VERSION.fullmatch(parts[-2]):
            return False
        is_collection = self.segments[-3].endswith("s") or re.fullmatch(
            _ITEM_NOUNS, self.segments[-3]
        )
        return bool(is_collection) or not (parts[-2].isalnum() and parts[-2].islower())

    def is_special_sign_out(self) -> bool:
        """Return whether it is MediaWiki's Special:UserLogout, which is among the articles."""
        titles = [self._path, *(value for name, value in self.pairs if name == "title")]
        found = filter(None, map(_SPECIAL_PAGE.search, titles))
        return any(_is_sign_out(_normalized(each[1])) for each in found)

    def is_topic(self, phrase: str) -> bool:
        """Return whether the action's word is only a topic, as in a manual or a blog."""
        *folders, last = self.segments or [""]
        if _DATED.search(self._path) or (len(folders) > 1 and self._is_static):
            return True
        if last in _ON_AN_ITEM and folders and _ID.fullmatch(folders[-1]):
            return False
        if any(map(MANUALS.fullmatch, folders)):
            return True
        parent = next(reversed(self._words[:-1]), "")
        if parent in ("support", "wiki") and phrase in _SIGN_OUT and self._path.islower():
            return False
        is_on_an_item = self._names_an_item and not _ON_AN_ITEM.isdisjoint(self._words[-1:])
        is_program = is_on_an_item or _SCRIPT.search(self._path)
        return bool(_SECTIONS.fullmatch(parent)) and not is_program

    def query_acts(self) -> bool:
        names = [name for name, value in self.pairs if value.lower() not in ("0", "false", "no")]
        # A value that is an address is where to go afterwards.
        values = [
            (name, _normalized(word))
            for name, value in self.pairs
            if name not in _TOPIC_KEYS and not value.startswith(("/", "http"))
            for word in re.split("[/.:]", value)[-2:]
        ]
        verbs = [word for name, word in values if name in VERB_KEYS or name.endswith("action")]
        return (
            any(map(_is_sign_out, [*names, *(word for _, word in values)]))
            or not _ALWAYS.isdisjoint([*names, *verbs])
            or not _NAMES_THAT_ACT.isdisjoint(names)
            or any(word in _ON_AN_ITEM or _VERB_AND_NOUN.fullmatch(word) for word in verbs)
            or not {"buynow", "addproduct"}.isdisjoint(verbs)
            or _is_cart_change([*self.segments, *verbs], [*names, *verbs])
        )

    def path_acts(self) -> bool:
        words, is_own = self._words, not _ACCOUNT.isdisjoint(self._words)
        for word in words:
            if word in _ALWAYS or _is_sign_out(word):
                return word not in _AMBIGUOUS or len(words) < 3 or is_own or bool(self.pairs)
        if _is_cart_change(words, words):
            return True
        if words and (words[-1] in _ON_AN_ITEM or _VERB_AND_NOUN.fullmatch(words[-1])):
            return self._names_an_item or (is_own and words[-1] in _ON_AN_ITEM)
        return len(words) > 1 and words[-2] in _ON_AN_ITEM and self._has_id

    def suits(self, phrase: str) -> bool:
        """Return whether a link with this text acts, as against naming an article."""
        if any(name in _TOPIC_KEYS and _normalized(value) == phrase for name, value in self.pairs):
            return False
        if phrase in _ON_AN_ITEM and len(self._words) > 2 and self._words[-1] == phrase:
            return "api" not in self._words  # /posts/my-first-post/delete/
        if self._is_static or (not self.pairs and self._path.count("-") > 1):
            return False
        if phrase in _ADD:  # such a link often only leads to the product
            return self._names_an_item and bool(_BUYS.search(self._url))
        if phrase in _ON_AN_ITEM:
            return self._names_an_item and phrase != "trash"
        return phrase in _ANY_TEXT and (phrase in _UNSUBSCRIBE or not self._has_id)

    @property
    def _is_static(self) -> bool:
        return not self.pairs and self._path.endswith((".html", ".htm"))


def _is_cart_change(nouns: Iterable[str], verbs: Iterable[str]) -> bool:
    return not _CART.isdisjoint(nouns) and not (_CART_VERBS | _ON_AN_ITEM).isdisjoint(verbs)
