"""One module for each rule, named after its id. Its docstring is the rule's manual entry."""
