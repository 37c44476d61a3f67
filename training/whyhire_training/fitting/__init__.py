"""Fitting CatBoost to recorded outcomes, and calibrating its threshold and durable advice."""
