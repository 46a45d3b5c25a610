"""What a player would show of a video at each tick of a fixed clock."""

import itertools
import math
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import SupportsFloat

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.video.reformatter import VideoReformatter

from dist_sstal.errors import UserError

type Shape = tuple[int, int]

_ROUNDING = 1e-3  # seconds: Matroska keeps times in milliseconds
_SLACK = 1.0  # seconds by which an undamaged file's times may disagree


class Frames:
    """Upright RGB pictures. Tick `k` falls at `(k + 0.5) / fps` seconds.

    `shape_for` gives their height and width, from how many times as wide as high the video shows.
    """

    def __init__(self, path: Path, fps: float, shape_for: Callable[[float], Shape]) -> None:
        self.path, self.fps, self.shape_for = path, fps, shape_for
        self.duration = 0.0  # known once the last picture is out

    def __iter__(self) -> Iterator[np.ndarray]:
        # A playlist posing as a video must not make FFmpeg open a connection.
        local = {"protocol_whitelist": "file"}
        try:
            with av.open(self.path.absolute(), options=local) as file:
                yield from self._pictures(file)
        except (av.FFmpegError, OSError) as error:
            raise self._unreadable(error.strerror or str(error)) from error

    def _pictures(self, file: InputContainer) -> Iterator[np.ndarray]:
        scaler, view, done = VideoReformatter(), None, 0
        for frame, until in self._shown(file):
            view = view or self._view(frame, file.streams.video[0].sample_aspect_ratio or 1)
            due = math.ceil((until - _ROUNDING) * self.fps - 0.5)
            if due > done:
                # The whole frame is scaled: a centre crop would hide actions at the sides.
                (height, width), upright = view
                small = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA")
                yield from itertools.repeat(upright(small.to_ndarray()), due - done)
                done = due

    def _view(
        self, frame: av.VideoFrame, pixel_width: SupportsFloat
    ) -> tuple[Shape, Callable[[np.ndarray], np.ndarray]]:
        """The shape to scale to, then the turns and mirroring that the file's matrix asks for."""
        aspect = float(pixel_width) * frame.width / frame.height
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        if abs(b) > abs(a):
            shape = self.shape_for(1 / aspect)[::-1]
            return shape, lambda picture: picture.swapaxes(0, 1)[:: np.sign(b), :: np.sign(c) or 1]
        return self.shape_for(aspect), lambda picture: picture[
            :: np.sign(d) or 1, :: np.sign(a) or 1
        ]

    def _shown(self, file: InputContainer) -> Iterator[tuple[av.VideoFrame, float]]:
        """Each frame, and the second at which it leaves the screen."""
        if not file.streams.video:
            raise self._unreadable("it has no video stream")
        if Flags.no_timestamps in Flags(file.format.flags):
            raise self._unreadable("it is a bare stream without timestamps")
        stream = file.streams.video[0]
        stream.cctx.thread_type = "AUTO"
        origin, usual = (file.start_time or 0) / av.time_base, 1 / (stream.guessed_rate or 25)
        shown, start, end = None, origin, origin
        for frame in file.decode(stream):
            before, start = start, end if frame.time is None else frame.time
            if start < before - _SLACK:
                raise self._unreadable(f"its clock jumps back at {end - origin:.1f} s")
            if shown is not None:
                yield shown, start - origin
            shown, end = frame, start + float(frame.duration * (stream.time_base or 0) or usual)
        if shown is None:
            raise self._unreadable("it has no frames")
        if end < (stated := _stated_duration(file)) - _SLACK:
            raise self._unreadable(f"it is cut short, after {end:.1f} of {stated:.1f} s")
        self.duration = end - origin
        yield shown, max(self.duration, 1 / self.fps)  # the shortest video still gets a tick

    def _unreadable(self, cause: str) -> UserError:
        return UserError(f"{self.path} cannot be read: {cause}. Copy or encode it again.")


def _stated_duration(file: InputContainer) -> float:
    stream = file.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # The file's own duration may be that of a longer sound track.
    return (file.duration or 0) / av.time_base if len(file.streams) == 1 else 0
