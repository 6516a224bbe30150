"""Lays a sample's call out in an image of memory, for a host program on an emulated CPU."""

import numpy as np

from tests.samples.directives import Call, descriptor, sample_kernels

BASE, PAGE = 1 << 23, 4096
INTEGER_SLOTS, FLOAT_SLOTS = 32, 8
# Integers and floats travel in separate registers, so one signature serves every kernel.
CALLER = f"""
typedef int Kernel({", ".join(["long"] * INTEGER_SLOTS + ["double"] * FLOAT_SLOTS)});
static int call(Kernel *kernel) {{
    long *i = (long *){BASE};
    double *f = (double *)(i + {INTEGER_SLOTS});
    return kernel({", ".join(f"i[{n}]" for n in range(INTEGER_SLOTS))},
                  {", ".join(f"f[{n}]" for n in range(FLOAT_SLOTS))});
}}
"""
KERNELS = {kernel.name: kernel for kernel in sample_kernels()}
ONE_OF_EACH_FILE = {kernel.path.stem: kernel for kernel in reversed(sample_kernels())}


def last_case(kernel):
    return Call(kernel, eval(f"dict({kernel.cases[-1]})"))


def lay_out(arguments, image):
    """Copies them into an image that is to lie at BASE.

    Returns the arrays there, and the offsets of the empty pages at which they end.
    """
    integers = iter(image[: 8 * INTEGER_SLOTS].view(np.int64).reshape(-1, 1))
    floats = iter(image[8 * INTEGER_SLOTS : 8 * (INTEGER_SLOTS + FLOAT_SLOTS)].reshape(-1, 8))
    arrays, fences = {}, [PAGE]
    for name, value in arguments.items():
        if isinstance(value, np.floating):
            next(floats)[: value.itemsize] = np.frombuffer(value.tobytes(), np.uint8)
        elif not isinstance(value, np.ndarray):
            next(integers)[0] = value
        else:
            low, high = np.lib.array_utils.byte_bounds(value)
            free = fences[-1] + PAGE
            fences.append(free + ((high - low) // PAGE + 2) * PAGE)
            first = fences[-1] - high + value.ctypes.data
            arrays[name] = np.ndarray(value.shape, value.dtype, image, first, value.strides)
            arrays[name][...] = value
            fields = descriptor(value)
            fields[:2] = 0, BASE + first
            image[free : free + fields.nbytes] = fields.view(np.uint8)
            next(integers)[0] = BASE + free
    return arrays, fences
