"""ActivityNet-style score fusion: a video-level classifier names the detections."""

from collections.abc import Mapping

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.segments import Actions

CLASSES_PER_VIDEO = 2


def fuse(
    detections: Mapping[str, Actions], video_scores: Mapping[str, Mapping[str, float]]
) -> dict[str, Actions]:
    """Each segment under its video's best classes, scored by the geometric mean."""
    videos = [video for video in detections if detections[video]]
    pairs = match_ids(videos, video_scores)
    if missing := [video for video in videos if video not in pairs]:
        raise UserError(f"--video_scores lacks {some_of(missing)}. Give scores for every video.")
    return {video: _fused(video, detections[video], video_scores[pairs[video]]) for video in videos}


def _fused(video: str, actions: Actions, classes: Mapping[str, float]) -> Actions:
    assert actions.scores is not None
    if (actions.scores < 0).any():
        raise UserError(f"Video {video} has a negative score. Fusion needs probabilities.")
    best = sorted(classes, key=lambda name: (-classes[name], name))[:CLASSES_PER_VIDEO]
    # A segment found under several classes counts once, or its copies would be false detections.
    segments, segment = np.unique(actions.segments, axis=0, return_inverse=True)
    scores = np.zeros(len(segments))
    np.maximum.at(scores, segment.ravel(), actions.scores)
    return Actions(
        np.tile(segments, (len(best), 1)),
        [name for name in best for _ in segments],
        np.sqrt(np.outer([classes[name] for name in best], scores)).ravel(),
    )
