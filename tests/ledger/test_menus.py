import random

import pytest

from fixtures.pages import anchors, prose
from sitecrawler.ledger.compression import Menus, attach, decompress, detach
from sitecrawler.ledger.packing import pack_links, unpack_links
from sitecrawler.ledger.records import Link
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.url_keys import url_id


def menu(name, size=2000):
    return {f"/{name}/{prose(n, 1)}{n}": prose((name, n), 2) for n in range(size)}


def test_a_page_costs_its_own_text_whichever_of_several_menus_it_has():
    rng, menus, sizes = random.Random(1), Menus(), []
    languages = [menu(name) for name in ("en", "de", "fr")]
    for number in range(40):
        links = rng.choice(languages) | menu(f"own{number}", 20)
        html = f"{prose(number, 300)}{anchors(links.items())}".encode()
        packed = menus.compress(html, links)
        assert decompress(packed) == html
        sizes.append(len(detach(packed).record))
    assert sum(size > 3000 for size in sizes) == len(languages)


def test_pages_that_share_no_links_share_no_dictionary():
    menus = Menus()
    for links in map(menu, "abc"):
        assert not detach(menus.compress(anchors(links).encode(), links)).key


def test_a_missing_or_garbled_dictionary_is_damage():
    menus, links = Menus(), menu("en")
    *_, (_, dictionary, record) = (
        detach(menus.compress(anchors(links).encode(), links)) for _ in range(2)
    )
    for wrong in (None, dictionary[:-50], b"x" * 50):
        with pytest.raises(RefusedError, match="damaged"):
            decompress(attach(record, wrong))


def test_any_link_comes_back_as_it_was():
    rng = random.Random(2)

    def text():
        return "".join(rng.choices('"\\/\n\0 a]é\U0001f600\udc80', k=rng.randrange(8)))

    for size in (0, 1, 5, 300, 300):
        links = [Link(url_id(str(n)), text(), text()) for n in range(size)]
        assert unpack_links(pack_links(url := text(), links)) == (url, links)
