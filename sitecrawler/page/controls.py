"""The words and the description of a control that loads more of a list."""

import re
from typing import NamedTuple

# These patterns are valid in JavaScript too. Case is ignored.
# A label that speaks of loading, or of more entries, leaves little doubt.
SAYS_LOAD_MORE = re.compile(
    r"^[^a-z0-9]*(?:(?:load|fetch) (?:\d+ )?(?:more|next|older|further|all)(?: [a-z]+){0,2}"
    r"|(?:(?:show|see|view|get) )?(?:\d+ )?(?:more|older|next(?: \d+)?) "
    r"(?:results|items|products|posts|articles|entries|stories|news|rows|jobs|events)"
    r"|(?:mehr|weitere)(?: \S+)? laden|charger (?:plus|la suite).{0,20}|cargar más.{0,20}"
    r"|carregar mais.{0,20}|carica (?:altr[ioe]|di più).{0,20}|meer laden|laad meer.{0,20}"
    r"|(?:załaduj|wczytaj) więcej|ladda fler.{0,20}|загрузить ещ[её]|daha fazla yükle"
    r"|加载更多|さらに読み込む)[^a-z]*$",
    re.IGNORECASE,
)
# The other labels are also those of sliders, of menus, and of text that unfolds.
SAYS_MORE = re.compile(
    SAYS_LOAD_MORE.pattern + r"|^[^a-z0-9]*(?:(?:(?:show|see|view) (?:\d+ )?)?more"
    r"|(?:go to (?:the )?)?next(?: page| \d+)?|older"
    r"|(?:mehr|weitere)(?: \S+)?(?: anzeigen)?|weiter|nächste(?: seite)?"
    r"|(?:voir|afficher) plus.{0,20}|(?:page )?suivante?|(?:ver|mostrar) m[aá]i?s.{0,20}|siguiente"
    r"|próxim[ao]|mostra (?:altr[ioe]|di più)|successiv[ao]|(?:toon )?meer(?: tonen)?|volgende"
    r"|pokaż więcej|następna|visa (?:fler|mer)|nästa|показать ещ[её]|далее|もっと見る|次へ"
    r"|查看更多|下一页|더 ?보기|다음|[>›»→])[^a-z]*$",
    re.IGNORECASE,
)


class Button(NamedTuple):
    """A control that only a script can use, and that may bring more of a list."""

    label: str
    hides_more: bool  # it plainly does
