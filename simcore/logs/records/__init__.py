"""Readers of JSON logs. Only `files`, `objects`, `frames` and `totals` import pandas, so workers start quickly."""
