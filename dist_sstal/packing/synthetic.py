"""The built-in set: generated features, with classes as uneven as real ones.

Each class has a look that turns with the angle from which a video is filmed. The few labelled
videos show a narrow range of angles, and the unlabelled ones lead from there to the rest.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.timeline import Timeline

FREQUENCY = {"walk": 8, "wave": 5, "jump": 3, "throw": 2, "fall": 1}
VIDEOS = {Role.LABELED: 4, Role.UNLABELED: 80, Role.EVALUATION: 30}
TIMELINE = Timeline(stride=8, window=16, fps=32)
CHANNELS = 32
LOOK, SCENE = 0.6, 0.3  # standard deviations, beside noise of 1
WIDEST_ANGLE, LABELED_ANGLE = 1.7, 0.4  # radians


def write_synthetic(folder: Path) -> None:
    write_packed(folder, synthetic_videos(), stride=TIMELINE.stride, window=TIMELINE.window)


def synthetic_videos() -> Iterator[Video]:
    random = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    looks = {name: LOOK * random.randn(2, CHANNELS) for name in FREQUENCY}
    for role, count in VIDEOS.items():
        for number in range(count):
            yield _video(random, looks, f"{role.name.lower()}_{number:02d}", role)


def _video(random: np.random.RandomState, looks: dict, name: str, role: Role) -> Video:
    rows = random.randint(250, 500)
    features = random.randn(rows, CHANNELS) + SCENE * random.randn(CHANNELS)
    angle = random.uniform(0, LABELED_ANGLE if role is Role.LABELED else WIDEST_ANGLE)
    chances = np.array(list(FREQUENCY.values())) / sum(FREQUENCY.values())
    spans, labels, start = [], [], random.randint(2, 40)
    while (end := start + random.randint(6, 32)) < rows:
        label = str(random.choice(list(FREQUENCY), p=chances))
        features[start:end] += np.cos(angle) * looks[label][0] + np.sin(angle) * looks[label][1]
        if role is not Role.UNLABELED:
            spans.append((start - 0.5, end - 0.5))
            labels.append(label)
        start = end + random.randint(4, 60)
    actions = Actions(TIMELINE.to_seconds(np.array(spans).reshape(-1, 2)), labels)
    duration = TIMELINE.duration(rows)
    return Video(name, role, features.astype(np.float16), TIMELINE.fps, duration, actions)
