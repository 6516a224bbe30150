"""A Python host: blurs a flipped view of an image with the convolution sample, with no copy."""

from pathlib import Path

import numpy as np
import weft

convolve = weft.load(Path(__file__).parents[1] / "conv_2d_nhwc_hwcf.mlir").conv_2d_nhwc_hwcf

image = np.arange(16, dtype=np.float32).reshape(1, 4, 4, 1)
box = np.ones((3, 3, 1, 1), np.float32)
blurred = np.zeros((1, 2, 2, 1), np.float32)
convolve(image[:, ::-1], box, blurred)
print(blurred.squeeze().tolist())
