"""Why a candidate got their score: SHAP values, and reasons in words."""
