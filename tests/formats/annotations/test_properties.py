"""Every form gives back what was put in, and damage ends in a message."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import read_annotations, under_known_ids
from tests.formats.annotations.samples import FORMS, rows

LABELS = ["dive", "7", "sit, down", "é; ü", "a <b> & c", "it's", "走"]
PIECES = [
    *(b"", b" ", b"\n", b"\t", b",", b";", b'"', b"\\", b"/", b"..", b"<", b"&#1;", b"\0", b"\xff"),
    *(b"-1", b"0", b"1e999", b"nan", b"9" * 5000, b"1:2", b"NA", b"null", b"[]", b"{}", b"START"),
]
FRAMES = {
    "names.txt": "a\na\nb\nb\n",
    "ranges.txt": "1-4 a\n5-9 b\n",
    "numbered.txt": "Frame\tPhase\n0\ta\n1\ta\n2\tb\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_any_actions_and_stretches_come_back(write, name):
    for seed in range(10):
        chance = random.Random(seed)
        starts = chance.sample(range(10**6), chance.randint(1, 12))
        actions = [
            (chance.choice(LABELS), t / 1000, (t + chance.randint(1, 9999)) / 1000) for t in starts
        ]
        entries = read_annotations(write(name, FORMS[name]([*actions, ("[labeled]", 0, 2000)])))
        assert {video: sorted(own) for video, own in rows(entries).items()} == {
            "pond": sorted(actions)
        }
        assert entries["pond"].stretches.tolist() == [[0, 2000]]


def fuzz(write, name, rounds):
    sound = FRAMES.get(name) or FORMS[name]([("dive", 1.5, 4), ("[labeled]", 0, 9), ("b", 2, 3)])
    sound, chance = sound if isinstance(sound, bytes) else sound.encode(), random.Random(name)
    for _ in range(rounds):
        tokens = re.findall(
            rb'"[^"]*"|[\w.]+|.' if chance.random() < 0.5 else rb"[\w.]+|.", sound, re.S
        )
        for _ in range(chance.randint(1, 3)):
            piece = chance.choice(chance.choice([PIECES, tokens]))
            tokens[chance.randrange(len(tokens))] = chance.choice([piece, b'"' + piece + b'"'])
        with suppress(UserError):
            entries = read_annotations(write(name, b"".join(tokens)), fps=2)
            for entry in under_known_ids(entries, ["pond"]).values():
                assert np.isfinite(entry.actions.segments).all()
                assert all(label and min(label) >= " " for label in entry.actions.labels)


@pytest.mark.parametrize("name", [*FORMS, *FRAMES])
@pytest.mark.parametrize("rounds", [60, pytest.param(2000, marks=pytest.mark.long)])
def test_damage_gives_a_message_or_sound_actions(write, name, rounds):
    fuzz(write, name, rounds)
