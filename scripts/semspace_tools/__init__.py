"""Benchmarks and full-size checks of semspace."""
