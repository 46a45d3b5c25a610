"""A video's scene is its mean features, which tell who and where more than what is done.

The teacher labels without it, and the student must repeat those labels in another video's scene.
"""

from torch import Tensor

from dist_sstal.augment.views import at_positions


def without_scenes(x: Tensor, crop: Tensor, scenes: Tensor) -> Tensor:
    return x - at_positions(scenes, crop) if scenes.shape[1] else x
