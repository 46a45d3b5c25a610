from fractions import Fraction

import av
import numpy as np
import pytest

from dist_sstal.errors import UserError
from dist_sstal.video.frames import Frames
from tests.video.videos import COLOURS, GREY, picture, write_frames, write_video

EVENTS = [("red", 1, 2), ("blue", 2.5, 3)]
AT_4_FPS = "....rrrr..bb...."


def square(aspect):
    return 32, 32


def seen(frames):
    """A letter for the colour of each picture's top left corner."""
    palette = np.array([[GREY] * 3, *COLOURS.values()])
    return "".join(".rgb"[abs(palette - pixels[4, 4]).sum(1).argmin()] for pixels in frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("fps", [2, 24, 30000 / 1001, 60])
def test_every_frame_rate_gives_the_same_clock(tmp_path, name, fps):
    times = np.arange(round(4 * fps)) / fps
    frames = Frames(write_video(tmp_path / name, EVENTS, fps=fps, times=times), 4, square)
    assert seen(frames) == AT_4_FPS
    assert frames.duration == pytest.approx(4, abs=0.02)


def test_variable_frame_rate_follows_the_timestamps(tmp_path):
    times = [*np.arange(60) / 60, 1, 2, 2.5, *(3 + np.arange(10) / 10)]
    path = write_video(tmp_path / "a.mkv", EVENTS, fps=10, times=times)
    assert seen(Frames(path, 4, square)) == AT_4_FPS


def test_time_counts_from_the_start_of_the_file(tmp_path):
    assert seen(Frames(write_video(tmp_path / "a.ts", EVENTS, start=100), 4, square)) == AT_4_FPS


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_pictures_come_upright(tmp_path, turn, mirror):
    path = write_video(tmp_path / "a.mp4", [("red", 0, 1)], 0.25, turn=turn, mirror=mirror)
    [shown] = Frames(path, 4, lambda aspect: (32, round(32 * aspect)))
    assert abs(shown.astype(int) - picture("red", (48, 32))).mean() < 6


def test_wide_pixels_count_in_the_shape(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as file:
        codec = (stream := file.add_stream("libx264", 4)).cctx
        codec.width, codec.height, codec.sample_aspect_ratio = 96, 64, Fraction(2)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(picture())) + stream.encode())
    [shown] = Frames(path, 4, lambda aspect: (32, round(32 * aspect)))
    assert shown.shape == (32, 96, 3)


def test_one_frame_is_enough(tmp_path):
    frames = Frames(write_video(tmp_path / "a.mp4", [("green", 0, 1)], times=[0]), 4, square)
    assert seen(frames) == "g"


def test_a_file_cut_short_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (100, 32, 32, 3), np.uint8)
    write_frames(path := tmp_path / "a.mkv", zip(np.arange(100) / 10, noise, strict=True), 10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match=r"a\.mkv cannot be read: it is cut short.*of 10\.0 s"):
        list(Frames(path, 4, square))


def test_recordings_joined_with_their_own_clocks_are_refused(tmp_path):
    path = write_video(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(UserError, match="clock jumps back"):
        list(Frames(path, 4, square))


def test_a_stream_without_timestamps_is_refused(tmp_path):
    with pytest.raises(UserError, match="without timestamps"):
        list(Frames(write_video(tmp_path / "a.h264"), 4, square))


def test_sound_alone_is_refused(tmp_path):
    with av.open(path := tmp_path / "a.mkv", "w") as file:
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        silence.sample_rate = 8000
        file.mux(file.add_stream("pcm_s16le", 8000).encode(silence))
    with pytest.raises(UserError, match="no video stream"):
        list(Frames(path, 4, square))
