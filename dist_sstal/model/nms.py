"""Gaussian Soft-NMS per class (Bodla et al., ICCV 2017), with optional voting on boundaries."""

from typing import TYPE_CHECKING

import numpy as np

from dist_sstal.segments import neighbourhoods, tiou

if TYPE_CHECKING:
    from dist_sstal.config import Decode

_BLOCK = 256
AGREEING = 0.7  # in tIoU


def soft_nms(
    segments: np.ndarray,
    classes: np.ndarray,
    scores: np.ndarray,
    count: int,
    config: Decode,
    looks: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `count` best segments, classes and lowered scores, by falling score.

    `looks` tells which of `config.speeds` gave each candidate. A pick that only some of them
    found is lowered to the mean of their scores for it.

    A pick touches only the candidates that can overlap it, so time grows with the video's length.
    """
    if not len(scores):
        return segments, classes, scores
    # With each class on a stretch of its own, one sorted axis serves them all.
    apart = segments + (classes * (np.ptp(segments) + 1))[:, None]
    order = np.argsort(apart[:, 0], kind="stable")
    apart, segments, classes, scores = apart[order], segments[order], classes[order], scores[order]
    first_near, end_near = neighbourhoods(apart)
    by_look = None if looks is None else np.eye(len(config.speeds))[:, looks[order]] * scores

    live = np.pad(scores, (0, -len(scores) % _BLOCK))
    blocks = live.reshape(-1, _BLOCK)
    block_best = blocks.max(1)
    picks, lowered, voted = [], [], segments.copy()
    for _ in range(count):
        block = block_best.argmax()
        pick = block * _BLOCK + blocks[block].argmax()
        if live[pick] < config.min_score:
            break
        picks.append(pick)
        lowered.append(live[pick])
        near = slice(first_near[pick], end_near[pick])
        overlap = tiou(apart[near], apart[pick])
        if by_look is not None:
            each = (by_look[:, near] * (overlap >= min(AGREEING, overlap.max()))).max(1)
            lowered[-1] *= each.sum() / (len(each) * each.max())
        if config.vote:
            votes = (overlap >= min(config.vote, overlap.max())) * scores[near] * overlap
            voted[pick] = votes @ segments[near] / votes.sum()
        live[near] *= np.exp(-(overlap**2) / config.sigma)
        live[pick] = 0
        touched = slice(near.start // _BLOCK, (near.stop - 1) // _BLOCK + 1)
        block_best[touched] = blocks[touched].max(1)
    falling = np.argsort(np.negative(lowered), kind="stable")
    return voted[picks][falling], classes[picks][falling], np.array(lowered)[falling]
