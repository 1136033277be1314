"""The work behind a model's explanations: SHAP values, importances, effects and summaries."""
