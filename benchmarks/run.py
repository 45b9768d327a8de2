"""Time leapfit beside the peers that are installed, check that the answers agree, and print the ratios."""

from __future__ import annotations

import argparse
import os
from importlib import import_module
from pathlib import Path

MODULES = ["search", "wide", "fit", "models", "streaming", "width", "selection", "averaging"]


def main() -> None:
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would slow the peers, so unset them first
        os.environ.pop(name, None)
    import harness
    import leapfit as lf

    suites = {name: suite for module in MODULES for name, suite in import_module(module).SUITES.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; the default is all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cap", type=float, default=120, help="seconds allowed to a peer")
    parser.add_argument(
        "--data", type=Path, help="a folder of further CSV files, each with its response last"
    )
    parser.add_argument("--peers", type=Path, help="a Python that has el0ps, l0bnb, okridge and abess")
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that the benchmarks run")
    arguments = vars(parser.parse_args())
    chosen = arguments.pop("suites") or list(suites)
    if unknown := set(chosen) - set(suites):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")

    print(lf.runtime())
    for name in chosen:
        harness.print_table(suites[name].__doc__.splitlines()[0], suites[name](harness.Options(**arguments)))


if __name__ == "__main__":
    main()
