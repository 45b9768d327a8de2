"""R² as a picture, and how predictors of pure noise inflate it: a simulation, an animation and sliders."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.widgets import Slider

import leapfit as lf
from _figures import show_or_save

ROWS, MOST = 30, 20
STAGES = (1, 6, 11, MOST)
rng = np.random.default_rng(1)
X, error = rng.normal(size=(ROWS, MOST)), rng.normal(size=ROWS)


def model(predictors=1, slope=1.0):
    """Only the first predictor has anything to do with y."""
    columns = {f"x{j + 1}": X[:, j] for j in range(predictors)}
    return lf.lm("y ~ .", {"y": slope * X[:, 0] + error, **columns})


def draw(ax, fit, adjusted=False):
    ax.clear()
    lf.plot.variation(fit, adjusted=adjusted, ax=ax)
    ax.set_title(f"k = {fit.df_model}: {ax.get_title()}")


def draw_both(axes, fit):
    draw(axes[0], fit)
    draw(axes[1], fit, adjusted=True)


# Over many samples R² climbs with every useless predictor, while adjusted R² stays near the true 0.5.
print("predictors  mean R²  mean adjusted R²")
samples = rng.normal(size=(500, ROWS, MOST))
responses = samples[:, :, 0] + rng.normal(size=(500, ROWS))
for k in STAGES:
    fits = [lf.ols(x[:, :k], y) for x, y in zip(samples, responses, strict=True)]
    plain, adjusted = np.mean([(fit.r_squared, fit.adj_r_squared) for fit in fits], axis=0)
    print(f"{k:10}  {plain:7.2f}  {adjusted:16.2f}")

_, grid = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
for ax, k in zip(grid.flat, STAGES, strict=True):
    draw(ax, model(k))

film, frames = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
animation = FuncAnimation(film, lambda k: draw_both(frames, model(k)), STAGES, interval=1200)

# Drag a slider to add noise predictors, or to change the strength of the real one.
_, panels = plt.subplot_mosaic("AB;kk;ss", height_ratios=[14, 1, 1], figsize=(11, 5), layout="constrained")
count = Slider(panels["k"], "Predictors", 1, MOST, valinit=1, valstep=1)
slope = Slider(panels["s"], "True slope", 0, 3, valinit=1)
for slider in (count, slope):
    slider.on_changed(lambda _: draw_both((panels["A"], panels["B"]), model(int(count.val), slope.val)))
count.set_val(6)

show_or_save("r_squared", noise=animation)
