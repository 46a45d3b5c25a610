"""How feature files become stored rows. It travels from `pack` through the data into the model."""

from dataclasses import dataclass

from dist_sstal.errors import UserError, some_of

STATISTICS = ("mean", "spread", "min", "max")


@dataclass(frozen=True)
class Layout:
    """The default stands for unnamed `[time, channels]` arrays that are stored as they are."""

    names: tuple[str, ...] | None = None  # of a table's columns, in the stored order
    channels_first: bool = False  # settles a square array
    rate: float | None = None  # rows a second, for tables with a clock
    pool: int = 1  # rows of a file in one stored row
    spread: bool = False  # a pooled row holds all `STATISTICS`, not the mean alone

    def __post_init__(self) -> None:
        if self.pool < 1 or not (self.rate is None or self.rate > 0):
            raise ValueError("pool and rate must be positive")
        if self.names is not None:  # JSON gives a list
            object.__setattr__(self, "names", tuple(self.names))

    @property
    def statistics(self) -> int:
        """Stored channels for each channel of a file."""
        return len(STATISTICS) if self.spread else 1

    @property
    def stored_names(self) -> list[str] | None:
        if self.names and self.spread:
            return [f"{name} {statistic}" for statistic in STATISTICS for name in self.names]
        return list(self.names) if self.names else None

    def check_same(self, other: Layout, source: object) -> None:
        """Refuse packed data whose channels mean something else than this model's."""
        if self.names and other.names and self.names != other.names:
            raise UserError(
                f"{source} has the channels {some_of(other.names, 12)}, but the model was trained "
                f"on {some_of(self.names, 12)}. Pack it with --channels and the model's names."
            )
        if self.pool != other.pool:
            raise UserError(
                f"{source} pools {other.pool} rows into one, but the model's data pooled "
                f"{self.pool}. Pack it with --pool {self.pool}."
            )
