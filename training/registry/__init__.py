"""MLflow: tracking, publishing, promotion, and opening stored models."""
