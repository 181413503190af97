"""Scoreboards as people type or export them: CSV or xlsx, under English or Chinese headers."""
