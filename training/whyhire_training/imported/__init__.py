"""CatBoost models that were trained elsewhere."""
