"""Spark, Ray, S3 and MLflow on PostgreSQL, as real servers on this machine's loopback."""
