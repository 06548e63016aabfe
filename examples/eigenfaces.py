"""Eigenfaces, and matching spoiled faces by their nearest neighbour among the components.

The faces are scikit-image's 100 from Labeled Faces in the Wild.
Usage: python examples/eigenfaces.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

import eigenpress

COMPONENTS, SHOWN = 30, 10

gallery = data.lfw_subset()[:100]
faces = gallery.reshape(len(gallery), -1)
fit = eigenpress.pca(faces, components=COMPONENTS)

# The faces come with no names, so the probes are noisy copies.
probes = faces + np.random.default_rng(0).normal(scale=0.25, size=faces.shape)
known, asked = fit.transform(faces), fit.transform(probes)
nearest = np.linalg.norm(asked[:, None] - known, axis=-1).argmin(axis=1)
right = np.count_nonzero(nearest == np.arange(len(faces)))
print(f"{COMPONENTS} eigenfaces explain {fit.explained.sum():.0%} of the variance")
print(f"{right} of {len(faces)} noisy faces are matched by {COMPONENTS} numbers each")

rows = {
    "The mean, then the first eigenfaces": [fit.mean, *fit.components],
    "Noisy probes": probes,
    f"What their {COMPONENTS} coordinates keep": fit.inverse_transform(asked),
    f"Nearest faces in the gallery ({right} of {len(faces)} are right)": faces[nearest],
}
figure = plt.figure(figsize=(11, 6), layout="constrained")
for strip, (title, pictures) in zip(figure.subfigures(len(rows)), rows.items(), strict=True):
    strip.suptitle(title)
    for axis, picture in zip(strip.subplots(1, SHOWN), pictures, strict=False):
        axis.imshow(picture.reshape(gallery.shape[1:]), cmap="gray")
        axis.axis("off")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "eigenfaces.png")
