"""Scores, explanations and advice."""
