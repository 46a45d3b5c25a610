"""What `--method` names: how a run learns from unlabelled rows. Each is one file, listed here."""

from dist_sstal.methods.contract import Method
from dist_sstal.methods.npl import Npl
from dist_sstal.methods.supervised import Supervised

BUILT_IN: dict[str, type[Method]] = {"npl": Npl, "supervised": Supervised}
