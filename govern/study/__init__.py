"""The steps: pin, freeze, run, verify."""
