"""What the words of a link's label or address say, where they are known.

These lists only settle doubt. A missing word for reading costs a page, which is reported. A missing
word for acting leaves the decision to the link's structure.
"""

import re
from collections.abc import Container, Sequence

# These words only show something, whatever follows them.
_SHOWING = re.compile(
    r"(?:view|show|see|browse|preview|print|download|detail|display|search|anzeigen|ansehen|voir"
    r"|lire|ver|leer|leggi|lees|bekijk|подробнее|詳細|查看|详情)s?|view[a-z]+"
)
# These only show in a label. In an address they may change a state, as /messages/7/read does.
_NAVIGATING = re.compile(
    r"read|open|more|next|prev|previous|back|older|newer|continue|go|edit|full|mehr|weiter"
    r"|weiterlesen|plus|suivant|más|mais|meer|далее"
)
_FORMS = re.compile(r"edit|change|new")
_VIEWS = re.compile(
    r"(?:page|item|info|index|home|list|overview|summary|profile|history|log|diff|pdf|raw|blob|tree"
    r"|wiki|dashboard|activity|invoice|comment|setting|about|help|faq|description|calendar|timeline"
    r"|discussion|tracking|syllabus|roadmap|gallery|receipt|transcript|story|content|people|inbox|me)s?"
)
_ITEM_NOUNS = re.compile(
    r"(?:account|article|attachment|board|branch|categor(?:y|ie)|commit|contact|course|customer|doc"
    r"|entr(?:y|ie)|document|event|file|folder|follower|forum|group|image|issue|label|lesson|member"
    r"|message|milestone|new|note|order|payment|photo|post|product|project|question|release|replie"
    r"|report|result|review|revision|stat|tag|task|team|thread|ticket|topic|user|version|video)e?s?"
)
_FILLERS = re.compile(r"the|this|all|my|your|of|for|by|from|in|here|link|no")
_PLURAL = re.compile(r"[a-z]{2,}[a-hj-rtv-z]s")
_ACTS = re.compile(
    r"(?:un|up|down|dis|de|re)?(?:vote|follow|ban|publish|approve|cancel|activate|subscribe|hide)"
    r"|(?:un|dis)(?:like|block|lock|watch|star|pin|flag|archive|read)|reject|accept|decline|confirm"
    r"|rollback|revert|restore|delete|remove|destroy|revoke|suspend|refund|enable|disable|toggle"
    r"|dismiss|close|reopen|retry|resend|reset|clear|purge|switch|impersonate|leave|exit|quit"
    r"|mark(?:all|as)*(?:read|unread|seen)"
)
# These verbs are nouns or names too.
_MAY_ACT = re.compile(r"like|block|lock|watch|star|pin|flag|pay|archive|mark|send")
_EXPLAINS = re.compile(r"policy|policies|guide|faq|help|terms")
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST_COMMAND = 4  # in words. Anything longer is a title.


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def is_an_item_noun(word: str) -> bool:
    return bool(_ITEM_NOUNS.fullmatch(word))


def is_a_collection(word: str) -> bool:
    return word == "people" or (word.endswith("s") and is_an_item_noun(word))


def is_plural(word: str) -> bool:
    """Return whether the word is spelt as a plural, and is not an action's, such as "votes"."""
    return bool(_PLURAL.fullmatch(word)) and not may_act([word[:-1]])


def is_a_form(text: str) -> bool:
    return bool(_FORMS.fullmatch(text))


def may_act(words: Sequence[str]) -> bool:
    return any(_ACTS.fullmatch(each) or _MAY_ACT.fullmatch(each) for each in words)


def is_a_command(text: str) -> bool:
    """Return whether a part of an address is a short command, such as cancel-order."""
    words = words_in(text)
    if not 0 < len(words) <= _LONGEST_COMMAND or _EXPLAINS.fullmatch(words[-1]):
        return False
    verb = next((each for each in words if not is_an_item_noun(each)), "")
    return bool(_ACTS.fullmatch(verb) or _ACTS.fullmatch("".join(words)))


def names_a_view(text: str, label: Container[str] = ()) -> bool:
    """Return whether a part of an address names a view. An unknown plural must be in `label`."""
    words = words_in(text)
    if not words or may_act(words):
        return False
    if _SHOWING.fullmatch(words[0]) or is_a_form(text):
        return True
    *kinds, last = words
    is_view = _is_a_view(last) or (is_plural(last) and last in label)
    return is_view and all(is_an_item_noun(each) or _is_a_view(each) for each in kinds)


def reads(label: Sequence[str], kinds: Container[str] = ()) -> bool:
    """Return whether a label offers only to show. `kinds` are the plurals in its address."""
    if not label or may_act(label):
        return False
    if _SHOWING.fullmatch(label[0]) or _NAVIGATING.fullmatch(label[0]):
        return True
    *others, last = [each for each in label if not _FILLERS.fullmatch(each)] or ["page"]
    is_noun = _is_a_view(last) or is_plural(last) or last + "s" in kinds
    return is_noun and all(
        is_an_item_noun(each) or _is_a_view(each) or each + "s" in kinds for each in others
    )


def _is_a_view(word: str) -> bool:
    return bool(_VIEWS.fullmatch(word) or _SHOWING.fullmatch(word)) or is_a_collection(word)
