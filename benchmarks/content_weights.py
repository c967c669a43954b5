"""Fits the weights of the content scorer: python -m benchmarks.content_weights FOLDER [--write]

FOLDER holds pages of WCXB. Each page is scored by weights that were fitted without its site, and
--write then stores the weights of all the pages. They maximise the pages' mean word F1, with each
passage kept in proportion to its probability.
"""

import argparse
import statistics
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import wcxb
from sitecrawler.page.content import choosing, main_content, weights
from sitecrawler.page.content.choosing import content_of
from sitecrawler.page.content.names import HINTS, SUSPECT
from sitecrawler.page.content.passages import MEASURES
from sitecrawler.page.tree import PageTree

NAMES = [*MEASURES, *HINTS]
STEPS, RATE, PENALTY = 300, 0.05, 0.1
# Many hints are too rare to learn from these pages, so the penalty pulls them here and not to 0.
SUSPECT_WEIGHT = -0.6
RUN = 4
HEADER = '''"""The weights of the scorer. A passage is kept unless its weighted sum is negative.

benchmarks/content_weights.py writes this file, from pages of WCXB, the Web Content eXtraction
Benchmark, by Murrough Foley (CC BY 4.0).
"""
'''


def examples(page):
    """The features and words of each passage in doubt, and the words that are kept anyway."""
    judged, uncertain_passages = {}, choosing.uncertain_passages

    def recorded(stats, kept, markup):
        judged[stats.outline] = kept[:], list(uncertain_passages(stats, kept, markup))
        return []

    with patch.object(choosing, "uncertain_passages", recorded):
        choice = content_of(PageTree(page.html))
    allowed, doubtful = judged.get(choice.outline, (choice.kept, []))
    texts = [
        wcxb.words(each.text) * keep
        for each, keep in zip(choice.outline.paragraphs, allowed, strict=True)
    ]
    features, passages = [], []
    for passage, measures in doubtful:
        features.append([*measures, *(bool(passage.hints & hint) for hint in HINTS.values())])
        places = range(passage.start, passage.end)
        passages.append([word for place in places for word in texts[place]])
        texts[passage.start : passage.end] = [[]] * len(places)
    return features, passages, [word for text in texts for word in text]


def hits(passages, sure, label):
    """How many of the label's words the sure text has, and how many each passage would add."""
    runs = set(zip(*(label[shift:] for shift in range(RUN)), strict=False))
    joined = f" {' '.join(label)} "

    def is_in_label(text):
        own = list(zip(*(text[shift:] for shift in range(RUN)), strict=False))
        return 2 * sum(run in runs for run in own) > len(own) or f" {' '.join(text)} " in joined

    left = Counter(label) - Counter(sure)
    found, gains = len(label) - left.total(), [0.0] * len(passages)
    seen, first = set(), []
    for text in passages:
        first.append(tuple(text) not in seen and is_in_label(text))
        seen.add(tuple(text))
    # The passages that the label quotes share its words, and the others share what is left.
    for turn in True, False:
        places = [place for place, is_first in enumerate(first) if is_first == turn]
        offered = Counter(word for place in places for word in passages[place])
        for place in places:
            gains[place] = sum(min(1, left[word] / offered[word]) for word in passages[place])
        left -= offered
    return found, gains


class Examples:
    def __init__(self, pages):
        rows, self.found, self.fixed = [], [], []
        for number, page in enumerate(pages):
            features, passages, sure = examples(page)
            label = wcxb.words(page.label)
            found, gains = hits(passages, sure, label)
            self.found.append(found)
            self.fixed.append(len(sure) + len(label) + 1)
            for each, text, gain in zip(features, passages, gains, strict=True):
                rows.append((each, number, page.fold, len(text), gain))
        self.features, self.page, self.fold, self.size, self.gain = map(
            np.array, zip(*rows, strict=True)
        )

    def fit(self, without_fold=None):
        chosen = self.fold != without_fold
        page, size, gain = self.page[chosen], self.size[chosen], self.gain[chosen]
        mean, spread = self.features[chosen].mean(0), self.features[chosen].std(0) + 1e-9
        mean[0], spread[0] = 0, 1 / 3  # the bias
        mean[len(MEASURES) :], spread[len(MEASURES) :] = 0, 1 / 2
        features = (self.features[chosen] - mean) / spread
        prior = np.array([SUSPECT_WEIGHT * bool(HINTS.get(name, 0) & SUSPECT) for name in NAMES])
        fitted, momentum, scale = prior.copy(), 0, 0
        for step in range(STEPS):  # Adam
            kept = 1 / (1 + np.exp(-features @ fitted))
            total = np.bincount(page, kept * size, len(self.fixed)) + self.fixed
            f1 = 2 * (np.bincount(page, kept * gain, len(self.fixed)) + self.found) / total
            slope = features.T @ ((2 * gain - f1[page] * size) / total[page] * kept * (1 - kept))
            slope -= PENALTY * (fitted - prior)
            momentum, scale = 0.9 * momentum + 0.1 * slope, 0.99 * scale + 0.01 * slope**2
            fitted += RATE * (1 - step / STEPS) * momentum / (np.sqrt(scale) + 1e-8)
        fitted /= spread
        fitted[0] -= fitted @ mean
        return dict(zip(NAMES, fitted.round(2).tolist(), strict=True))


def scores(pages, fitted):
    with patch.dict(weights.WEIGHTS, fitted):
        choosing.weight_of.cache_clear()
        return [
            wcxb.f1(main_content(PageTree(p.html), "http://x/", markdown=False), p.label)
            for p in pages
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    pages = list(wcxb.pages_in(args.folder))
    known, by_kind = Examples(pages), defaultdict(list)
    for fold in range(wcxb.FOLDS):
        unseen = [page for page in pages if page.fold == fold]
        for page, score in zip(unseen, scores(unseen, known.fit(fold)), strict=True):
            by_kind[page.kind].append(score)
            by_kind["all"].append(score)
    for kind, values in sorted(by_kind.items()):
        print(f"{kind:14} {len(values):4} pages  F1 {statistics.mean(values):.3f} cross-validated")
    if args.write:
        lines = "".join(f'    "{name}": {weight},\n' for name, weight in known.fit().items())
        Path(weights.__file__).write_text(f"{HEADER}\nWEIGHTS = {{\n{lines}}}\n")


if __name__ == "__main__":
    main()
