import csv
import io
import random
import tracemalloc

import pytest

from sitecrawler.config.inputs.url_list import UrlList
from sitecrawler.utils.errors import RefusedError

A, B, C = (f"https://old.test/{path}" for path in "abc")
X, Y = "https://new.test/x", "https://new.test/y?q=1"


@pytest.fixture
def listed(tmp_path):
    def url_list(text, site=None):
        (tmp_path / "map.csv").write_text(text)
        return UrlList(str(tmp_path / "map.csv"), site)

    return url_list


def pairs(url_list):
    return [(line.text, line.expected) for line in url_list]


@pytest.mark.parametrize(
    "header",
    [
        *("old,new", "from,to", "source,target", "Old URL,New URL", "url,redirect", "alt,neu"),
        *("Redirect from,Redirect to", "oldUrl,newUrl", "OLD_URL,NEW_URL", "oldurl,newurl"),
        *("Alte Adresse,Ziel-URL", "Address,Redirect URL", "url,expected", "URI,Destination"),
        *("Old URL (live),New URL (staging)", "# old,new", "Redirects for old.test\n\nold,new"),
    ],
)
def test_a_header_names_the_columns_in_either_order(listed, header):
    assert pairs(listed(f"{header}\n{A},{X}\n{B},{Y}")) == [(A, X), (B, Y)]
    above, _, names = header.rpartition("\n")
    backwards = ";".join(names.split(",")[::-1])
    assert pairs(listed(f"{above}\n{backwards}\n{X};{A}\n{Y};{B}")) == [(A, X), (B, Y)]


@pytest.mark.parametrize(
    "text",
    [
        f"{A} -> {X}\n{B} -> {Y}",
        f"# moved\n{A}=>{X}\n\n{B}  →  {Y}\n",
        f"{A}\t-->\t{X}\n{B}\t-->\t{Y}",
        f"old -> new\n{A} -> {X}\n{B} -> {Y}",
        f"old new\n{A} {X}\n{B}    {Y}",
        f"Old URL   New URL\n{A} {X}\n{B} {Y}",
        f"{A},{X},301\n{B},{Y},302",
        f"/a {X} 301\n/b {Y} 301",
        f"/a\t{X}\n/b\t{Y}",
        f"Old URL,Redirect type,New URL,Old image,New image\n"
        f"{A},301,{X},{C},{C}\n{B},301,{Y},{C},{C}",
        f"old,new,note\n{A},{X},Shop -> Store\n{B},{Y},see {C} -> {X}",
        "old,new\nold.test/a,NEW.test:443/x#top\n/b,https://ann:secret@new.test/y?q=1",
    ],
)
def test_as_people_save_it(listed, text):
    assert pairs(listed(text, "https://old.test/")) == [(A, X), (B, Y)]


def test_several_urls_that_lead_to_one_show_the_direction(listed):
    assert pairs(listed(f"{A},{X}\n{B},{X}\n{C},{Y}")) == [(A, X), (B, X), (C, Y)]


@pytest.mark.parametrize(
    "text",
    [
        f"{A},{X}\n{B},{Y}",
        f"{X},{A}\n{X},{B}",
        f"{X},/a\n{Y},/b",
        f"one,two\n{A},{X}\n{B},{X}",
        f"old,new,target\n{A},{X},{Y}",
    ],
)
def test_with_no_evidence_of_the_direction_it_is_refused_with_the_fix(listed, text):
    with pytest.raises(RefusedError, match="give them the headers old and new"):
        listed(text, "https://old.test/")


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"url,{name}\n{A},{X}\n{B},{X}"
            for name in ("referrer", "canonical", "image", "final_url", "Link to image", "source")
        ),
        f"source,target,url\n{X},{Y},{A}\n{X},{Y},{B}",
        f"url,new\n{A},yes\n{B},no",
        f"url,title\n{A},Home → Shop\n{B},Home → Cart",
        f"{A}\tHome -> Shop\n{B}\tHome -> Cart",
        f"From old to new\n{A}\n{B}",
    ],
)
def test_a_list_with_other_columns_is_no_map(listed, text):
    assert pairs(found := listed(text)) == [(A, ""), (B, "")] and not found.map_mark


def test_a_new_path_belongs_to_the_start_url_or_else_to_its_old_url(listed):
    assert pairs(listed(f"old,new\n{A},/b")) == [(A, B)]
    assert pairs(listed(f"old,new\n{A},/x", "https://new.test/")) == [(A, X)]


def test_cells_that_are_empty_or_hold_no_url(listed, caplog):
    rows = pairs(listed(f"old,new\n{A},\n{B}\n{C},to do\n,{X}\noops,{Y}"))
    assert rows == [(A, ""), (B, ""), (C, "to do"), (f"(in {X})", ""), ("oops", Y)]
    assert "Line 4 of" in caplog.text and "'to do' is no URL" in caplog.text
    late = listed("old,new\n" + f"{A},\n" * 1100 + f"{B},{X}")
    assert pairs(late)[-1] == (B, X)


def test_the_identity_is_that_of_the_old_urls_alone(listed):
    plain, one, other = map(listed, (A, f"url,redirect\n{A},{X}", f"url,redirect\n{A},{Y}"))
    assert plain.identity == one.identity == other.identity
    assert len({plain.map_mark, one.map_mark, other.map_mark}) == 3


@pytest.mark.parametrize("seed", range(40))
def test_any_table_gives_its_pairs(listed, seed):
    rng, text = random.Random(seed), io.StringIO()
    endings = ["", ",b", ";c=d", "?e=f|g"]
    rows = [
        (f"{A}{n}{rng.choice(endings)}", rng.choice(["", X, Y + rng.choice(endings)]))
        for n in range(rng.randint(1, 20))
    ]
    header = rng.choice([("Old URL", "New URL"), ("from", "to"), ("alt", "neu")])
    order = rng.sample(range(4), 4)
    writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=rng.choice([0, 1]))
    writer.writerows([["Redirects; as of March, 2026"], []] * rng.randint(0, 1))
    notes = ["", "a; b", "1,5", "a -> b", "a\nb"]
    for row in [(*header, "Status", "Note"), *((*row, 301, rng.choice(notes)) for row in rows)]:
        writer.writerow([row[place] for place in order])
    assert pairs(listed(text.getvalue())) == rows


def test_a_long_map_is_not_held_in_memory(tmp_path):
    rows = "".join(f"{A}/{n},{X}/{n}/{'x' * 5000}\n" for n in range(1500))
    (tmp_path / "long").write_text("old,new\n" + f"{A},{X}\n" * 1000 + rows)
    tracemalloc.start()
    try:
        count = sum(bool(line.expected) for line in UrlList(str(tmp_path / "long"), None))
        assert (count, tracemalloc.get_traced_memory()[1] < 4_000_000) == (2500, True)
    finally:
        tracemalloc.stop()
