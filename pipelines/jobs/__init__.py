"""The Spark jobs that fill the lake."""
