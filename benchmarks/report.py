"""The results as text."""

import math

from benchmarks.bench import Case, Machine, Result


def describe(machine: Machine) -> str:
    rates = ", ".join(f"{name} {rate / 1e9:,.0f}" for name, rate in machine.flops.items())
    threads = "" if machine.cuda else ", one thread"
    return f"{machine.name}{threads}, torch {machine.torch}. Matrix products, GFLOP/s: {rates}."


def table(results: dict[Case, Result]) -> str:
    """A line for each case, and below each of ours its ratio to the others of the same work."""
    lines = []
    for case, result in results.items():
        shares = ", ".join(f"{share:.1%} {name}" for name, share in result.shares.items())
        peak = f"{result.peak_bytes / 1e9:.2f} GB"
        lines.append(f"{case.name:<32}{result!s:<28}{peak:>9}   {shares}".rstrip())
        for other, bar in results.items():
            if other.work == case.work and case.side == "ours" != other.side:
                lines.append(f"    against {other.variant}: {_speed(result, bar)}")
                if other.side == "peer":
                    lines[-1] += f", in {result.peak_bytes / bar.peak_bytes:.0%} of the memory"
    return "\n".join(lines)


def _speed(ours: Result, bar: Result) -> str:
    ratio = ours.rate / bar.rate
    text = f"{ratio:.2f}"
    if ours.spread is not None and bar.spread is not None:
        text += f" ± {ratio * math.hypot(ours.spread, bar.spread):.2f}"
    return f"{text} times the speed"
