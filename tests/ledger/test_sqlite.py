import sqlite3

import pytest

from fixtures.pages import tree
from sitecrawler.ledger.sqlite import folder
from sitecrawler.ledger.sqlite.ledger import SqliteLedger
from sitecrawler.utils.errors import RefusedError


def test_too_old_a_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(RefusedError, match=r"needs SQLite 3\.32 or newer"):
        SqliteLedger(tmp_path, {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("nfs4", True), ("fuse.sshfs", True), ("ext4", False), ("fuse.fuse-overlayfs", False)],
)
def test_the_nearest_mount_tells_a_network_file_system(tmp_path, monkeypatch, kind, expected):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"a / cifs rw 0 0\nb {tmp_path}/my\\040jobs {kind} rw 0 0\n")
    monkeypatch.setattr(folder, "_MOUNTS", mounts)
    assert folder.is_on_the_network(tmp_path / "my jobs/job") is expected


def test_on_a_network_file_system_no_memory_is_shared(serve, crawl):
    (crawl.folder / "mounts").write_text(f"server:/ {crawl.folder} nfs4 rw 0 0\n")
    crawl.use_spider("""
        from pathlib import Path
        from sitecrawler.ledger.sqlite import folder

        folder._MOUNTS = Path("mounts")

        class Mine(SiteSpider):
            name = "mine"
    """)
    server = serve(tree(80), stall_after=50)
    running = crawl.start(server.url)
    with server.stalled():
        assert "network file system" in crawl.command("status", code=1).log
        running.kill()
    assert not list(crawl.folder.glob("*/*-shm"))
    crawl.run(server.url, markdown_dir="md", warc="site.warc.gz")
    assert len(crawl.feed()) == len(crawl.table("pages")) == 80
