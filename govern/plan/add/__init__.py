"""`govern add`: a source and an endpoint, from a file's columns or from the catalogue of benchmarks."""
