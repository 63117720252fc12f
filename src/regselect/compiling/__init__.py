"""What compiled kernels share: their decorators, the cache on disk, and vector and matrix arithmetic."""
