import random

import pytest

from sitecrawler.page.actions import acts, is_only_words, may_act


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/logout", ""),
        ("/accounts/logout/?next=/", ""),
        ("/users/sign_out", ""),
        ("/Account/LogOff.aspx", ""),
        ("/wp-login.php?action=logout&_wpnonce=1f", ""),
        ("/ucp.php?mode=logout&sid=1f", ""),
        ("/index.php?title=Special:UserLogout&returnto=Emu", ""),
        ("/wiki/Special:UserLogout", ""),
        ("/index.php?route=account/logout", ""),
        ("/?mylogout=", ""),
        ("/d%C3%A9connexion", ""),
        ("/cerrar-sesion", ""),
        ("/u/bye", "Log out (ann)"),
        ("/x", "Выйти"),
        ("/x", "ログアウト"),
        ("/x", "Sair"),
        ("/posts/12/delete", ""),
        ("/event/delete/11/", ""),
        ("/blog/12/delete", ""),
        ("/delete.php?id=3", ""),
        ("/index.php?title=Emu&action=delete", ""),
        ("/p.php?id=3&do=x", "Löschen"),
        ("/newsletter/unsubscribe?u=1f", ""),
        ("/shop/?add-to-cart=7", ""),
        ("/cart/add/7", ""),
        ("/cart.php?action=add&product_id=7", ""),
        ("/buy?id=7", "Ajouter au panier"),
        ("/blog/accounts/logout/", ""),
        ("/support/logout.php?auth=1f", ""),
        ("/wiki/logout.action", ""),
        ("/wiki/Spezial:Abmelden", ""),
        ("/bye", "Not Ann? Log out"),
        ("/index.php?action=logout;a1=b2", ""),
        ("/j_spring_security_logout", ""),
        ("/session/destroy", ""),
        ("/wiki/logout", "Log out"),
        ("/admin/category/delete?id=3", ""),
        ("/?edd_action=add_to_cart&download_id=1", ""),
        ("/admin/articles/delete/3", ""),
        ("/news/delete.php?id=12", ""),
        ("/posts/my-first-post/delete/", "Delete"),
        ("/posting.php?mode=delete&p=3", ""),
        ("/post_delete.php?id=3", ""),
        ("/list.php?del=3", ""),
        ("/index.php?main_page=index&action=buy_now&products_id=7", ""),
    ],
)
def test_it_acts(path, text):
    assert acts("http://site.test" + path, text)
    assert not text or may_act(text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/blog/how-to-log-out", "How to log out"),
        ("/why-we-moved-the-logout-button", "Logout"),
        ("/docs/auth/logout", "Logout"),
        ("/help/unsubscribe", "Unsubscribe"),
        ("/2024/05/logout/", "Logout"),
        ("/wiki/Logout", "Logout"),
        ("/tags/logout", "logout"),
        ("/search?q=logout", "logout"),
        ("/login?next=/logout", "Sign in"),
        ("/sql-delete.html", "DELETE"),
        ("/api/files/delete", "delete"),
        ("/deleted-scenes", "Deleted scenes"),
        ("/", "Log out"),
        ("/t/delete-account/1234", "Delete account"),
        ("/tools/remove-background?lang=de", ""),
        ("/dotnet/api/system.io.file.delete?view=net-8.0", "Delete"),
        ("/org/security/logout/LogoutFilter.html", "LogoutFilter"),
        ("/api-reference/user/delete", "Delete"),
        ("/pricing?utm_campaign=add_to_cart", ""),
        ("/shop/bag?color=clear", ""),
        ("/service/hund/abmelden/", "Hund abmelden"),
        ("/services/trash?page=2", "2"),
        ("/issues/124", "Sign out (broken on Safari)"),
        ("/product/1234", "Add to cart"),
        ("/issues/123", "Logout"),
        ("/cart", "Cart"),
        ("/products/paint-remover?id=3", "Paint remover"),
        ("/catalog/outdoor", "Outdoor"),
        ("/posts/12/edit", "Edit"),
    ],
)
def test_it_is_a_page(path, text):
    assert not acts("http://site.test" + path, text)


def test_a_sign_out_is_known_in_any_spelling():
    rng = random.Random(1)
    for _ in range(500):
        words = rng.choice(["log out", "sign out", "log off", "ab melden", "cerrar sesion"])
        word = "".join(rng.choice([each, each.upper()]) for each in words)
        word = word.replace(" ", rng.choice(["", "-", "_", "%20"]))
        folder = rng.choice(["", "/en", "/account", "/app/v2/auth"])
        ending = rng.choice(["", "/", ".php", ".do;jsessionid=1F", "?next=/a", "/9f3ac2e1"])
        assert acts(f"http://site.test{folder}/{word}{ending}"), (folder, word, ending)


@pytest.mark.parametrize(
    ("path", "is_harmless"),
    [
        ("/cli/logout", True),
        ("/v2/cli/delete/", True),
        ("/1.0/billing/delete-account", True),
        ("/oauth2/logout.html", True),
        ("/index.php?action=logout&next=/", True),
        ("/cli/auth/logout", True),
        ("/posts/12/delete", False),
        ("/posts/hello/delete", False),
        ("/wiki/Penguins/delete", False),
        ("/documents/report.pdf/delete", False),
        ("/posts/my-first-post/delete/", False),
        ("/delete/my-first-post", False),
        ("/cart/add/shirt", False),
        ("/unsubscribe/ann@site.test", False),
        ("/unsubscribe?email=ann", False),
        ("/logout/9f3ac2e1", False),
        ("/logout;jsessionid=1F", False),
        ("/wp-login.php?action=logout&_wpnonce=af", False),
        ("/?add-to-cart=7", False),
    ],
)
def test_a_guest_may_ask_only_where_there_is_no_item_or_token(path, is_harmless):
    assert is_only_words("http://site.test" + path) == is_harmless
