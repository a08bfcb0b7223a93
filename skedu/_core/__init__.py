"""What every estimator shares: checks, weights, threads, compilation and progress."""
