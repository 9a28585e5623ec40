"""Model judges: one interface, and one file for each way of asking a model for a verdict.

Validation imports all of this, so torch and transformers are imported only inside functions.
"""
