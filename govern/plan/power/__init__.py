"""Before a freeze: can this plan answer its question?"""
