"""Three noisy cameras film a mass on a spring, and their six signals reduce to one.

Usage: python examples/spring.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import eigenpress

random = np.random.default_rng(1)
seconds = np.linspace(0, 8, 480)
position = np.exp(-seconds / 9) * np.cos(2 * np.pi * seconds / 1.6)

# Each camera is turned its own way, and sees the motion as an (x, y) about its own centre.
angles = np.radians([20, 65, 130])
directions = np.column_stack([np.cos(angles), np.sin(angles)]).ravel()
signals = np.outer(position, directions) + random.uniform(-1, 1, 6)
signals += random.normal(scale=0.1, size=signals.shape)

fit = eigenpress.pca(signals)
found = fit.transform(signals)[:, 0] / np.linalg.norm(directions)
agreement = np.corrcoef(found, position)[0, 1]
print(f"one component explains {fit.explained[0]:.1%} of the variance")
print(f"its correlation with the true position is {abs(agreement):.3f}")

layout = [[0, 1, 2, "shares"], ["motion"] * 4]
figure, axes = plt.subplot_mosaic(layout, figsize=(12, 6), layout="constrained")
for camera in range(3):
    axes[camera].plot(*signals[:, 2 * camera : 2 * camera + 2].T, ".", markersize=3)
    axes[camera].set(title=f"camera {camera + 1}", xlabel="x", ylabel="y")
    axes[camera].axis("equal")
axes["shares"].bar(range(1, 7), fit.explained, tick_label=range(1, 7))
axes["shares"].set(title="share of the variance", xlabel="component")
# A component's sign is arbitrary.
axes["motion"].plot(seconds, np.sign(agreement) * found, ".", markersize=4, label="first component")
axes["motion"].plot(seconds, position, label="true position")
axes["motion"].set(xlabel="seconds", ylabel="position")
axes["motion"].legend(loc="upper right", ncols=2)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "spring.png")
