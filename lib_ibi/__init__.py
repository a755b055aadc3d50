"""Identity-based identification on ristretto255."""
