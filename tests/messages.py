"""Made-up messages whose words have known effects, and an independent way to find those words."""

import unicodedata

import numpy as np
import pandas as pd

WORDS = {"columns": {"note": {"kind": "words"}}}
EFFECTS = {"overdue": 2.0, "café": 1.5, "долг": 1.5, "£": 1.0, "paid": -2.0, "借": -1.0}


def messages(rows, seed=0, fillers=600, strength=1.0):
    """`truth` is the log odds of `bad`. Besides `EFFECTS`, each note has a dozen idle words."""
    rng = np.random.default_rng(seed)
    holds = rng.random((rows, len(EFFECTS))) < 0.2
    idle = rng.integers(0, fillers, (rows, 12))
    notes = [
        rng.choice([str, str.upper, str.title])(
            " - ".join([*np.array(list(EFFECTS))[held], *(f"w{number}" for number in numbers)])
        )
        for held, numbers in zip(holds, idle)
    ]
    income = rng.normal(size=rows)
    truth = strength * holds @ list(EFFECTS.values()) - income - 1
    bad = (rng.random(rows) < 1 / (1 + np.exp(-truth))).astype(int)
    columns = {"id": range(rows), "note": notes, "income": income, "truth": truth, "bad": bad}
    return pd.DataFrame(columns)


def words_in(text):
    """By Unicode's categories, which agree with the product's ranges on the tests' characters."""
    spaced = ""
    for character in text:
        category = unicodedata.category(character)
        if category in ("Sc", "So") or "CJK UNIFIED" in unicodedata.name(character, ""):
            spaced += f" {character} "
        else:
            spaced += character.lower() if category[0] in "LMN" else " "
    return set(spaced.replace("ς", "\u03c3").split())


def expected_points(model, column, words_of_rows):
    """For sets of words, each None for a missing text."""
    feature = next(each for each in model.card.features if each.name == column)
    (binning,), points = feature.binnings, feature.bin_points()
    return [
        points[binning.missing_bin]
        if words is None
        else points[
            np.searchsorted(
                binning.cuts, sum(binning.words.scores.get(word, 0) for word in words), "right"
            )
        ]
        for words in words_of_rows
    ]
