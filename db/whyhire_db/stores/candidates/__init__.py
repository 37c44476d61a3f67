"""Candidates, their profiles and decisions, and letters to them."""
