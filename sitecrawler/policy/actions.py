"""Links that act when they are requested: sign out, delete, unsubscribe, add to cart."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

_SEPARATORS = re.compile(r"[\W_]+")


def _squeezed(text: str) -> str:
    return _SEPARATORS.sub("", text.lower())


def _phrases(text: str) -> frozenset[str]:
    return frozenset(map(_squeezed, text.split(",")))


_SIGN_OUT = _phrases(
    "log out, log off, sign out, sign off, log me out, sign me out, abmelden, ausloggen,"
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
# Ordinary words too, so they act only on something that the URL identifies.
_ON_AN_ITEM = _phrases(
    "delete, del, remove, destroy, trash, upvote, downvote, unfollow, löschen, loeschen,"
    "entfernen, supprimer, eliminar, borrar, excluir, apagar, elimina, rimuovi, verwijderen,"
    "usuń, usun, удалить, 削除, 删除, 삭제"
)
# As a link's whole text. In a path they may as well name a way out or a goodbye.
_LEAVE = _phrases("salir, sair, esci, çıkış, 退出")
_ALWAYS = _SIGN_OUT | _UNSUBSCRIBE | _ADD
_ANY_TEXT = _ALWAYS | _ON_AN_ITEM | _LEAVE
_OWNER = re.compile(r"^(?:user|customer|account|member|session|auth|sso|saml|do|my)|(?:all|now)$")
_CART = _phrases("cart, basket, bag, warenkorb, panier, carrito, carrinho, carrello, wishlist")
_CART_VERBS = _phrases("add, add item, add product, clear, empty, ajouter, hinzufuegen, agregar")
_ACCOUNT = _CART | _phrases("account, my account, profile, user, me, settings, admin, konto")
# Under these, a word is a topic.
_ABOUT = re.compile(
    r"docs?|documentation|help|hilfe|aide|ayuda|faqs?|kb|support|manual|guides?|howto|tutorials?"
    r"|reference|wiki|blog|news|articles?|questions|glossary|dictionary|commands|tags?|tagged"
    r"|categor(?:y|ies)|labels?|search|blob|tree"
)
_TOPIC_KEYS = _phrases(
    "q, s, query, search, term, keyword, tag, tags, topic, word, category, title"
)
_EXPLAINS = re.compile(
    r"\?|\b(?:how|why|what|when|about|guide|(?:logg|sign)ing|wie|warum|comment|cómo|como)\b",
    re.IGNORECASE,
)
_ID = re.compile(r"\d+|(?=.*\d)[0-9a-f]{8,}")
_DATED = re.compile(r"/(?:19|20)\d\d/\d\d?/")
_EXTENSION = re.compile(r"\.\w{2,6}$")
_LONGEST_PHRASE = 40


def acts(url: str, text: str = "") -> bool:
    """By the words of the address, and of the link if there is one."""
    parts = urlsplit(url)
    path = unquote(parts.path).partition(";")[0]
    segments = [_squeezed(_EXTENSION.sub("", each)) for each in path.split("/") if each]
    if not segments and not parts.query:  # where a script does the work, any address will do
        return False
    # MediaWiki's Special:UserLogout stands among the articles.
    if ":" in path and _is_sign_out(_squeezed(path.rpartition(":")[2])) and "User" in path:
        return True
    if parts.query and _query_acts(parts.query, segments):
        return True
    is_topic = any(map(_ABOUT.fullmatch, segments[:-1])) or bool(_DATED.search(path))
    has_id = any(map(_ID.fullmatch, segments))
    if is_topic and not (has_id and segments[-1] in _ON_AN_ITEM and not _DATED.search(path)):
        return False
    if not parts.query and _EXPLAINS.search(text):
        return False
    if _path_acts(segments, bool(parts.query), has_id):
        return True
    phrase = _phrase_of(text)
    if any(
        name in _TOPIC_KEYS and phrase == _squeezed(value) for name, value in parse_qsl(parts.query)
    ):
        return False
    is_article = not parts.query and (path.endswith((".html", ".htm")) or path.count("-") > 1)
    if phrase in _ON_AN_ITEM or phrase in _ADD:
        return not is_article and (has_id or bool(parts.query))
    return phrase in _ANY_TEXT and not is_article


@lru_cache(maxsize=4096)
def may_act(text: str) -> bool:
    """A quick test of a link's text, before `acts`."""
    return len(text) <= _LONGEST_PHRASE and _phrase_of(text) in _ANY_TEXT


def followed_actions(setting: str) -> str | None:
    """The pattern of the URLs to request all the same, or None for none."""
    value = setting.strip()
    if value.lower() in ("", "0", "false", "no", "off", "none"):
        return None
    return "" if value.lower() in ("1", "true", "yes", "on") else re.compile(value).pattern


def _phrase_of(text: str) -> str:
    return _squeezed(text.partition("(")[0].partition(" [")[0])


def _is_sign_out(word: str) -> bool:
    return word in _SIGN_OUT or _OWNER.sub("", word) in _SIGN_OUT


def _path_acts(segments: list[str], has_query: bool, has_id: bool) -> bool:
    if any(word in _ALWAYS or _is_sign_out(word) for word in segments):
        return True
    if _is_cart_change(segments, segments):
        return True
    words = [word for word in segments if not _ID.fullmatch(word)]
    if not words:
        return False
    if words[-1] in _ON_AN_ITEM or (len(words) > 1 and words[-2] in _ON_AN_ITEM and has_id):
        return has_query or has_id or not _ACCOUNT.isdisjoint(words)
    return _is_verb_and_noun(words[-1]) and (has_query or segments[-1] != words[-1])


def _query_acts(query: str, segments: list[str]) -> bool:
    pairs = [(_squeezed(name), value) for name, value in parse_qsl(query, keep_blank_values=True)]
    values = [
        _squeezed(word)
        for name, value in pairs
        # A value that is an address is where to go afterwards.
        if (name not in _TOPIC_KEYS or ":User" in value) and not value.startswith(("/", "http"))
        for word in re.split("[/.:]", value)[-2:]
    ]
    names = [name for name, value in pairs if value.lower() not in ("0", "false", "no")]
    verbs = [_squeezed(value) for name, value in pairs if name in ("action", "do", "op", "act")]
    return (
        any(word in _ALWAYS or _is_sign_out(word) for word in (*names, *values))
        or any(word in _ON_AN_ITEM or _is_verb_and_noun(word) for word in verbs)
        or any(word in ("delete", "removeitem", "wpnonce") for word in names)
        or _is_cart_change([*segments, *values], [*names, *values])
    )


def _is_cart_change(nouns: Iterable[str], verbs: Iterable[str]) -> bool:
    return not _CART.isdisjoint(nouns) and not (_CART_VERBS | _ON_AN_ITEM).isdisjoint(verbs)


def _is_verb_and_noun(word: str) -> bool:
    return bool(re.fullmatch(r"(?:delete(?!d)|remove(?!d))[a-z]{3,10}", word))
