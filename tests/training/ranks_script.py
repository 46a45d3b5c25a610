"""Run by test_ranks.py on two ranks. One launch serves every case, since launches are slow."""

import json
import sys
from pathlib import Path

import torch

from dist_sstal.cli import main
from dist_sstal.cluster import collectives
from tests.pseudo.selection import select

folder = Path(sys.argv[-1])
for words in json.loads((folder / "commands.json").read_text()):
    main(["train", *words])
torch.save(select(), folder / f"selected{collectives.rank()}.pt")
