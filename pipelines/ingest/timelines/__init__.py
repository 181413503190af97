"""Timeline tables, with a row for each match and moment: CSV, xlsx, Parquet or JSON Lines."""
