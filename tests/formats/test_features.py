import h5py
import numpy as np
import pytest
import torch

from dist_sstal.errors import UserError
from dist_sstal.formats.features import Layout, find_features
from dist_sstal.formats.features.reading import rows_of

VALUES = np.arange(15, dtype=np.float32).reshape(5, 3) / 2 + 1
TABLE = "".join(",".join(map(str, row)) + "\n" for row in VALUES.tolist())


def read_features(path, channels=3):
    [source] = find_features(path).values()
    return rows_of(source.load(), source, Layout(), channels, None, None).values


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values


SAVERS = {
    "plain.npy": lambda path: np.save(path, VALUES),
    "big-endian.npy": lambda path: np.save(path, VALUES.astype(">f8")),
    "transposed.npy": lambda path: np.save(path, VALUES.T),
    "axes.npy": lambda path: np.save(path, VALUES.T[None, :, :, None]),
    "only.npz": lambda path: np.savez(path, VALUES, fps=30),
    "named.npz": lambda path: np.savez_compressed(path, feats=VALUES, logits=VALUES + 1),
    "tensor.pt": lambda path: torch.save(torch.tensor(VALUES).bfloat16().requires_grad_(), path),
    "dict.pt": lambda path: torch.save({"features": torch.tensor(VALUES)}, path),
    "bare.csv": lambda path: path.write_text(TABLE),
    "headed.csv": lambda path: path.write_text("f0,f1,f2\n" + TABLE),
    "pandas.csv": lambda path: path.write_text(
        ",0,1,2\n" + "".join(f"{n},{line}\n" for n, line in enumerate(TABLE.split()))
    ),
    "excel.csv": lambda path: path.write_text(TABLE.replace(",", ";").replace(".", ",")),
    "dataset.h5": lambda path: save_hdf5(path, {"v": VALUES}),
    "group.hdf5": lambda path: save_hdf5(path, {"v/c3d_features": VALUES}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_form_gives_the_same_array(tmp_path, name):
    SAVERS[name](tmp_path / name)
    values = read_features(tmp_path / name, channels=3)
    assert values.dtype == np.float32 and values.flags.c_contiguous
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize("name", [name for name in SAVERS if not name.endswith(".csv")])
def test_cut_files_are_refused(tmp_path, name):
    path = tmp_path / name
    SAVERS[name](path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(UserError, match=f"{name}.*cannot be read"):
        read_features(path)


def test_float16_and_single_rows_are_kept(tmp_path):
    np.save(tmp_path / "a.npy", np.float16([1, -65504, 65504]))
    values = read_features(tmp_path / "a.npy", channels=3)
    assert values.dtype == np.float16 and values.tolist() == [[1, -65504, 65504]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.float32([[0, 0, 0], [0, np.nan, 0]]), "NaN.*row 1"),
        (np.float16([[0, 0, -np.inf]]), "infinite.*row 0"),
        (np.float64([[0, 0, 1e300]]), "beyond float32"),
        (np.zeros((5, 4)), r"\[5, 4\].*\[time, 3\]"),
        (np.zeros((5, 2, 3)), r"\[5, 2, 3\]"),
        (np.zeros((0, 3)), r"\[0, 3\]"),
        (np.zeros((5, 3), complex), "complex"),
    ],
)
def test_bad_values(tmp_path, values, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(UserError, match=f"a.npy.*{message}"):
        read_features(tmp_path / "a.npy", channels=3)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pt"])
def test_pickles_never_run(tmp_path, name):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return open, (str(marker), "w")

    if name == "a.pt":
        torch.save(Touch(), tmp_path / name)
    else:
        (np.save if name == "a.npy" else np.savez)(tmp_path / name, np.array([Touch()]))
    with pytest.raises(UserError, match="cannot be read"):
        read_features(tmp_path / name)
    assert not marker.exists()


def test_finding_videos(tmp_path):
    with pytest.raises(UserError, match="holds no features"):
        find_features(tmp_path)
    for name in ("a.1.npy", "._a.1.npy", "notes.txt"):
        (tmp_path / name).touch()
    save_hdf5(tmp_path / "all.h5", {"b": VALUES, "c": VALUES})
    assert list(find_features(tmp_path)) == ["a.1", "b", "c"]
    (tmp_path / "b.pt").touch()
    with pytest.raises(UserError, match=r"all\.h5.*b\.pt"):
        find_features(tmp_path)
