"""A photo at rising ranks, with its spectrum. Usage: python examples/ranks.py [PICTURE.png]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

import eigenpress

RANKS = (1, 5, 20, 80)

photo = data.camera()
height, width = photo.shape
figure, axes = plt.subplot_mosaic(
    [[*RANKS, "original"], ["spectrum"] * 5], figsize=(12, 6.2), layout="constrained"
)

spectrum = eigenpress.truncated_svd(photo, rank=min(height, width)).s
axes["spectrum"].semilogy(np.arange(1, len(spectrum) + 1), spectrum)
axes["spectrum"].set(xscale="log", xlabel="k", ylabel="singular value", ylim=(1, None))

for rank in RANKS:
    svd = eigenpress.truncated_svd(photo, rank=rank)
    numbers = rank * (height + width + 1)
    psnr = 20 * np.log10(255 * np.sqrt(photo.size) / svd.error)
    print(f"rank {rank}: {numbers:,} numbers ({numbers / photo.size:.1%}), {psnr:.1f} dB")
    axes[rank].imshow(svd.u * svd.s @ svd.vt, cmap="gray", vmin=0, vmax=255)
    axes[rank].set_title(f"k = {rank}, {psnr:.1f} dB\nk(m + n + 1) = {numbers:,}")
    axes[rank].axis("off")
    axes["spectrum"].plot(rank, spectrum[rank - 1], "o", color="C1")
    axes["spectrum"].annotate(
        f"k = {rank}", (rank, spectrum[rank - 1]), (6, 4), textcoords="offset points"
    )

axes["original"].imshow(photo, cmap="gray", vmin=0, vmax=255)
axes["original"].set_title(f"original\nmn = {photo.size:,}")
axes["original"].axis("off")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "ranks.png")
