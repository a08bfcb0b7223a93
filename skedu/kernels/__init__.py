"""Kernels: dot products in a lifted space that is never built."""

from skedu.kernels._functions import (
    exponential_kernel,
    linear_kernel,
    polynomial_kernel,
    rbf_kernel,
    sigmoid_kernel,
)
from skedu.kernels._mercer import MercerCheck, check_mercer
from skedu.kernels._polynomial_map import PolynomialKernelMap

__all__ = [
    "MercerCheck",
    "PolynomialKernelMap",
    "check_mercer",
    "exponential_kernel",
    "linear_kernel",
    "polynomial_kernel",
    "rbf_kernel",
    "sigmoid_kernel",
]
