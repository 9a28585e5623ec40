"""Spreads a local model's requests over several GPUs, or over a Dask cluster."""
