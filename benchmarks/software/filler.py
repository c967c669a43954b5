"""Made-up content as people write it: mostly prose, some very short, some not in English."""

import random

from benchmarks.software.prose import prose

PEOPLE = ["ada", "bob", "cleo", "dev", "eve"]
FOREIGN = [
    "Überblick für Anfänger",
    "Установка сервера",
    "安装指南",
    "Café déjà vu",
    "よくある質問",
    "Οδηγός χρήσης",
]
REPLIES = ["+1", "Thanks!", "Same here.", "Fixed, thanks."]


def title(kind, n, words=4):
    """Every twelfth is not in English."""
    return (
        f"{FOREIGN[n // 12 % len(FOREIGN)]} {prose((kind, n), 1).lower()}"
        if n % 12 == 5
        else prose((kind, n, "title"), words)
    )


def body(kind, n):
    """Every seventh is a few words long."""
    pick = random.Random(f"{kind}{n}")
    return (
        prose((kind, n), 5) + "."
        if n % 7 == 3
        else "\n\n".join(
            prose((kind, n, k), pick.randint(20, 80)) + "." for k in range(pick.randint(1, 5))
        )
    )


def comment(*seed):
    pick = random.Random(str(seed))
    return pick.choice(REPLIES) if pick.random() < 0.2 else prose(seed, pick.randint(8, 50)) + "."
