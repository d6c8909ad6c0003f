"""numba support: decorators, the kernel cache, SIMD vectors and hash tables."""
