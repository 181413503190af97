"""The Parquet lake."""
