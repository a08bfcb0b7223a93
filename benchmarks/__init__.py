"""Times skedu beside its peers: ``python -m benchmarks --help``."""
