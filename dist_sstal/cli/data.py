"""Commands on annotations, features and detections."""


def pack() -> None: ...


def evaluate() -> None: ...
