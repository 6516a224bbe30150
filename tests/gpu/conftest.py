"""The devices to test on. Vulkan must be there; CUDA is skipped on a machine without its driver."""

import ctypes

import pytest


def has_cuda():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.fixture(params=["vulkan", "cuda"])
def device(request):
    if request.param == "cuda" and not has_cuda():
        pytest.skip("no NVIDIA GPU")
    return request.param
