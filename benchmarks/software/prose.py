"""Made-up text, the same for the same seed."""

import random


def _word(pick):
    syllables = range(pick.randint(1, 4))
    return "".join(pick.choice("bcdfghklmnprstvz") + pick.choice("aeiou") for _ in syllables)


_pick = random.Random(11)
WORDS = [_word(_pick) for _ in range(8000)]


def prose(seed, words=60):
    pick = random.Random(str(seed))
    return " ".join(pick.choice(WORDS) for _ in range(words)).capitalize()
