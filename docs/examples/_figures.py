"""Where the examples' figures go: into the folder given on the command line, or else on the screen."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt


def show_or_save(name, **animations):
    """Show the open figures, or save them as name-1.png and so on, and each animation as a GIF."""
    if len(sys.argv) < 2:
        plt.show()
        return
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for key, animation in animations.items():
        animation.save(folder / f"{name}-{key}.gif", writer="pillow")
    for count, number in enumerate(plt.get_fignums(), start=1):
        plt.figure(number).savefig(folder / f"{name}-{count}.png")
    plt.close("all")
